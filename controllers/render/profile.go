package render

import (
	"iter"
	"maps"
	"slices"

	"github.com/saucer-mcp/saucer/api/v1alpha1"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
)

// references yields the entries that have a serverRef or a serverSelector, each with its place in the file.
func references(profile *v1alpha1.ComputerProfile) iter.Seq2[mcpfile.Place, v1alpha1.Entry] {
	return func(yield func(mcpfile.Place, v1alpha1.Entry) bool) {
		for _, agent := range profile.Spec.Agents {
			for _, root := range agent.Roots {
				for entry, offer := range Offers(root) {
					place := mcpfile.Place{Agent: agent.Name, Root: root.Name, Category: offer.Category, Namespace: entry.Name}
					if entry.Local == nil && !yield(place, entry) {
						return
					}
				}
			}
		}
	}
}

// ServerNames lists the MCPServers that a profile refers to, sorted and each once.
func ServerNames(profile *v1alpha1.ComputerProfile) []string {
	names := map[string]bool{}
	for _, entry := range references(profile) {
		if entry.ServerRef != nil {
			names[entry.ServerRef.Name] = true
		}
	}
	return slices.Sorted(maps.Keys(names))
}

// Uses reports whether a profile's entries use a server's own pods, and whether dedicated ones.
func Uses(profile *v1alpha1.ComputerProfile, server *v1alpha1.MCPServer) (shared, dedicated bool) {
	for _, entry := range references(profile) {
		if entry.ServerRef != nil && entry.ServerRef.Name == server.Name {
			own := IsDedicated(profile, entry, server)
			shared, dedicated = shared || !own, dedicated || own
		}
	}
	return shared, dedicated
}

type compiler struct {
	profile    *v1alpha1.ComputerProfile
	targets    map[string]Target
	forRouters bool
}

func (c compiler) file() *mcpfile.File {
	agents := make([]mcpfile.Agent, len(c.profile.Spec.Agents))
	for i, agent := range c.profile.Spec.Agents {
		agents[i].Name = agent.Name
		for _, root := range agent.Roots {
			agents[i].Roots = append(agents[i].Roots, mcpfile.Root{
				Name:           root.Name,
				DataCollection: c.servers(root.DataCollection, mcpfile.DataCollection),
				Action:         c.servers(root.Action, mcpfile.Action),
			})
		}
	}
	return &mcpfile.File{Agents: agents}
}

func (c compiler) servers(entries []v1alpha1.Entry, category mcpfile.Category) []mcpfile.Server {
	servers := make([]mcpfile.Server, len(entries))
	for i, entry := range entries {
		servers[i] = c.server(entry, category)
	}
	return servers
}

func (c compiler) server(entry v1alpha1.Entry, category mcpfile.Category) mcpfile.Server {
	server := mcpfile.Server{
		Namespace:      entry.Name,
		Reset:          entry.Reset,
		MaxConcurrency: int(entry.MaxConcurrency),
		Tools:          mcpfile.Filter(entry.Tools),
		Prefix:         entry.Prefix,
		Exposure: mcpfile.Exposure{
			Resources:    (*mcpfile.Filter)(entry.Resources),
			Prompts:      (*mcpfile.Filter)(entry.Prompts),
			Instructions: entry.Instructions,
		},
	}
	if entry.Local != nil {
		server.Type, server.StartArgs = mcpfile.Local, entry.Local.StartArgs
	} else {
		target := c.targets[TargetName(entry)]
		endpoint := target.Shared
		dedicated := c.forRouters && target.Server != nil && IsDedicated(c.profile, entry, target.Server)
		if dedicated {
			endpoint, server.ExpandURL = target.Dedicated, target.Dedicated.URL != ""
		}
		if resetsShell(entry, target.Server) {
			// A Shell keeps nothing in a session. Only a pod of its own keeps a router's files apart.
			server.Reset = false
			if !dedicated {
				endpoint = Endpoint{Unavailable: sharedShell(target.Server)}
			}
		}
		if target.Server != nil {
			endpoint.sleeps = target.Server.Spec.SleepAfter != nil
			pods := ServerOf(target.Server)
			part := pods.Parts().pick(entry.Name, category)
			endpoint.URL = endpoint.urlOf(part, c.profile)
			server.Tools = spelledOut(server.Tools, entry.Name, pods)
			server.Tools = screenSpelledOut(server.Tools, target.Server, entry.Name)
		}
		endpoint.describe(&server)
	}
	if entry.Timeout != nil {
		server.Timeout = entry.Timeout.Duration
	}
	if entry.ConnectTimeout != nil {
		server.ConnectTimeout = entry.ConnectTimeout.Duration
	}
	return server
}
