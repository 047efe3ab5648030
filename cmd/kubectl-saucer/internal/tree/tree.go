// Package tree draws profiles with their agents, roots and servers, from the resources' status.
package tree

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/saucer-mcp/saucer/api/v1alpha1"
	"github.com/saucer-mcp/saucer/cmd/kubectl-saucer/internal/cluster"
	"github.com/saucer-mcp/saucer/controllers/render"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
)

type node struct {
	text     string
	children []node
}

// line keeps a name or a message with a line break from passing for another node.
func line(cells ...string) string {
	for i, cell := range cells {
		cells[i] = strings.Join(strings.Fields(cell), " ")
	}
	return strings.Join(slices.DeleteFunc(cells, func(cell string) bool { return cell == "" }), "  ")
}

func (n node) draw(out *strings.Builder, indent string) {
	out.WriteString(n.text + "\n")
	for i, child := range n.children {
		branch, below := "├── ", "│   "
		if i == len(n.children)-1 {
			branch, below = "└── ", "    "
		}
		out.WriteString(indent + branch)
		child.draw(out, indent+below)
	}
}

// Draw returns the tree of one profile.
func Draw(profile *v1alpha1.ComputerProfile, servers cluster.Servers) string {
	top := node{text: line(profile.Name, state(profile.Progress(), profile.Generation)+": "+cause(profile.Progress(), profile.Generation))}
	for _, agent := range profile.Spec.Agents {
		agentNode := node{text: line(agent.Name)}
		for _, root := range agent.Roots {
			rootNode := node{text: line(root.Name)}
			for entry, offer := range render.Offers(root) {
				rootNode.children = append(rootNode.children, leaf(profile, entry, offer, servers))
			}
			agentNode.children = append(agentNode.children, rootNode)
		}
		top.children = append(top.children, agentNode)
	}
	var out strings.Builder
	top.draw(&out, "")
	return out.String()
}

func leaf(profile *v1alpha1.ComputerProfile, entry v1alpha1.Entry, offer mcpfile.Offer, servers cluster.Servers) node {
	name := entryName(entry, offer)
	switch {
	case entry.ServerSelector != nil:
		return farmNode(profile, entry, offer, servers)
	case entry.ServerRef == nil:
		return node{text: line(name, "local", "runs inside each router")}
	}
	server, ref := servers[entry.ServerRef.Name], "mcpserver/"+entry.ServerRef.Name
	if server == nil {
		return node{text: line(name, ref, missing)}
	}
	verdict := readiness(server)
	switch refusal := render.WhyNoReset(profile, entry, server); {
	case refusal != "":
		verdict = "Unavailable: " + refusal
	case render.IsDedicated(profile, entry, server) && !server.Spec.Suspend:
		verdict = "Dedicated: the profile's line covers its pods"
	}
	return node{
		text:     line(name, ref, server.Status.Type, toolCount(entry, offer, server), poolCounts(server), verdict),
		children: unmatched(entry, offer, server),
	}
}

func entryName(entry v1alpha1.Entry, offer mcpfile.Offer) string {
	return fmt.Sprintf("%s (%s)", entry.Name, offer.Category)
}

func readiness(server *v1alpha1.MCPServer) string {
	switch verdict := state(server.Progress(), server.Generation); {
	case verdict != ready:
		return verdict + ": " + cause(server.Progress(), server.Generation)
	case server.Spec.Remote != nil:
		return "Configured: only routers know whether it answers"
	case isAsleep(server):
		return "Asleep: the next command wakes it"
	}
	return ready
}

func toolCount(entry v1alpha1.Entry, offer mcpfile.Offer, server *v1alpha1.MCPServer) string {
	if server.Status.Server != nil && render.ServerOf(server).Parts().Named(entry.Name) != "" {
		// Status does not say which tools are in which part.
		return fmt.Sprint("some of ", server.Status.Server.Tools, " tools")
	}
	return tools(server.Status.Server, offer)
}

func unmatched(entry v1alpha1.Entry, offer mcpfile.Offer, server *v1alpha1.MCPServer) []node {
	var nodes []node
	for _, pattern := range render.Unmatched(entry, offer.Category, server) {
		nodes = append(nodes, node{text: pattern + " matches no tool: correct or remove it"})
	}
	return nodes
}

const (
	ready   = "Ready"
	missing = "Missing: create it, or correct serverRef"
)

func state(progress *v1alpha1.Progress, generation int64) string {
	switch {
	case progress.ObservedGeneration != generation:
		return "Pending"
	case meta.IsStatusConditionTrue(progress.Conditions, v1alpha1.ConditionSuspended):
		return "Suspended"
	case meta.IsStatusConditionTrue(progress.Conditions, v1alpha1.ConditionReady):
		return ready
	}
	return "Not ready"
}

func cause(progress *v1alpha1.Progress, generation int64) string {
	if progress.ObservedGeneration != generation {
		return "the operator has not seen this spec yet"
	}
	return progress.Message
}

// tools counts those that the entry mounts, as a router would.
func tools(info *v1alpha1.ServerInfo, offer mcpfile.Offer) string {
	if info == nil {
		return ""
	}
	all := fmt.Sprint(info.Tools, " tools")
	if info.Tools == 1 {
		all = "1 tool"
	}
	mounted := len(render.Included(offer, info))
	switch {
	case mounted == len(info.ToolNames):
		return all
	case len(info.ToolNames) < int(info.Tools):
		return "some of " + all
	}
	return fmt.Sprint(mounted, " of ", all)
}
