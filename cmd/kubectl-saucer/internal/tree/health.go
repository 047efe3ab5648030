package tree

import (
	"cmp"
	"slices"

	"github.com/saucer-mcp/saucer/api/v1alpha1"
	"github.com/saucer-mcp/saucer/cmd/kubectl-saucer/internal/cluster"
	"github.com/saucer-mcp/saucer/controllers/render"
	"github.com/saucer-mcp/saucer/internal/console"
)

// Health is what Draw says of a profile and of each of its servers, for the console. unread has the reason for each
// server or farm that could not be read, under its render.TargetName.
func Health(profile *v1alpha1.ComputerProfile, servers cluster.Servers, unread map[string]error) console.Profile {
	progress := profile.Progress()
	health := console.Profile{
		Name:  profile.Name,
		Ready: state(progress, profile.Generation) == ready,
		Cause: cause(progress, profile.Generation),
	}
	all := []console.Server{}
	for _, name := range render.ServerNames(profile) {
		switch {
		case unread[name] != nil:
			all = append(all, console.Server{Name: name, Cause: "Unknown: " + unread[name].Error()})
		case servers[name] == nil:
			all = append(all, console.Server{Name: name, Cause: missing})
		default:
			all = append(all, serverHealth(servers[name]))
		}
	}
	for _, farm := range render.FarmsOf(profile) {
		members := farm.Among(servers.List())
		if err := unread[farm.Name]; err != nil {
			all = append(all, console.Server{Name: anyDevice(farm), Cause: "Unknown: " + err.Error()})
		} else if fault := cmp.Or(members.Unavailable, members.Fault); fault != "" {
			all = append(all, console.Server{Name: anyDevice(farm), Cause: fault})
		}
		for _, device := range members.Devices {
			all = append(all, serverHealth(device))
		}
	}
	slices.SortFunc(all, func(a, b console.Server) int { return cmp.Compare(a.Name, b.Name) })
	health.Servers = slices.Compact(all)
	return health
}

func serverHealth(server *v1alpha1.MCPServer) console.Server {
	health := console.Server{Name: server.Name, Type: server.Status.Type}
	health.Ready = state(server.Progress(), server.Generation) == ready
	if verdict := readiness(server); verdict != ready {
		health.Cause = verdict
	}
	return health
}
