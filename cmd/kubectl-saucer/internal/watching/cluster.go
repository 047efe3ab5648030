package watching

import (
	"context"
	"maps"

	"github.com/saucer-mcp/saucer/api/v1alpha1"
	"github.com/saucer-mcp/saucer/cmd/kubectl-saucer/internal/cluster"
	"github.com/saucer-mcp/saucer/cmd/kubectl-saucer/internal/tree"
	"github.com/saucer-mcp/saucer/controllers/render"
	"github.com/saucer-mcp/saucer/internal/console"
)

// Cluster returns the health of the profiles, and of those of their servers that the user may read.
func (w *Watcher) Cluster(ctx context.Context) (console.Cluster, error) {
	specs, err := w.specs(ctx)
	if err != nil {
		return console.Cluster{}, err
	}
	servers, err := w.cluster.Servers(ctx)
	var unread map[string]error
	if cluster.LacksRight(err) {
		servers, unread = w.serversByName(ctx, specs, err)
	} else if err != nil {
		return console.Cluster{}, err
	}
	health := console.Cluster{Namespace: w.cluster.Namespace, Profiles: []console.Profile{}}
	for i := range specs {
		health.Profiles = append(health.Profiles, tree.Health(&specs[i], servers, unread))
	}
	return health, nil
}

// serversByName is for a user who may not list servers, as refusal says. A farm's devices have no names to go by.
func (w *Watcher) serversByName(
	ctx context.Context, specs []v1alpha1.ComputerProfile, refusal error,
) (servers cluster.Servers, unread map[string]error) {
	servers, unread = cluster.Servers{}, map[string]error{}
	for i := range specs {
		for _, farm := range render.FarmsOf(&specs[i]) {
			unread[farm.Name] = refusal
		}
		for _, name := range render.ServerNames(&specs[i]) {
			if _, asked := unread[name]; !asked {
				var one cluster.Servers
				one, unread[name] = w.cluster.ServersNamed(ctx, []string{name})
				maps.Copy(servers, one)
			}
		}
	}
	return servers, unread
}
