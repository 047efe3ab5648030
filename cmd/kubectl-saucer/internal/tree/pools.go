package tree

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/saucer-mcp/saucer/api/v1alpha1"
	"github.com/saucer-mcp/saucer/cmd/kubectl-saucer/internal/cluster"
	"github.com/saucer-mcp/saucer/controllers/render"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
)

func isAsleep(server *v1alpha1.MCPServer) bool {
	condition := meta.FindStatusCondition(server.Status.Conditions, v1alpha1.ConditionReady)
	return condition != nil && condition.Reason == v1alpha1.ReasonAsleep
}

// poolCounts is empty for a server that sleeps, whose one pod is all its callers'.
func poolCounts(server *v1alpha1.MCPServer) string {
	pool := server.Status.Pool
	if server.Spec.Pool == nil || pool == nil {
		return ""
	}
	return fmt.Sprintf("%d free, %d held, %d starting, %d waiting", pool.Free, pool.Held, pool.Starting, pool.Waiting)
}

func farmCounts(profile *v1alpha1.ComputerProfile, farm render.Farm) string {
	i := slices.IndexFunc(profile.Status.Farms, func(s v1alpha1.FarmStatus) bool { return s.Selector == farm.Selector })
	if i < 0 {
		return ""
	}
	s := profile.Status.Farms[i]
	return fmt.Sprintf("%d free, %d held, %d away, %d waiting", s.Free, s.Held, s.Away, s.Waiting)
}

func anyDevice(farm render.Farm) string {
	return "any device with " + cmp.Or(farm.Selector, "any labels")
}

// farmNode has the devices that an entry's selector matches below it.
func farmNode(
	profile *v1alpha1.ComputerProfile, entry v1alpha1.Entry, offer mcpfile.Offer, servers cluster.Servers,
) node {
	farm := render.FarmOf(entry.ServerSelector)
	members := farm.Among(servers.List())
	name, choice := entryName(entry, offer), anyDevice(farm)
	var n node
	if members.Unavailable != "" {
		n.text = line(name, choice, "Unavailable: "+members.Unavailable)
	} else {
		typical := members.Target(render.Endpoint{}).Server
		n.text = line(name, choice, toolCount(entry, offer, typical), farmCounts(profile, farm))
		n.children = unmatched(entry, offer, typical)
	}
	if members.Fault != "" && members.Fault != members.Unavailable {
		n.children = append(n.children, node{text: line(members.Fault)})
	}
	for _, device := range members.Devices {
		n.children = append(n.children, node{text: line("mcpserver/"+device.Name, device.Status.Type, readiness(device))})
	}
	return n
}
