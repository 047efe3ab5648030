package controllers

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/saucer-mcp/saucer/api/v1alpha1"
	"github.com/saucer-mcp/saucer/controllers/render"
	"github.com/saucer-mcp/saucer/controllers/stock"
	"github.com/saucer-mcp/saucer/internal/mcp/lease"
)

const (
	// maxListedFarms bounds the farms that status lists.
	maxListedFarms = 256
	// labelIndex finds servers by the keys of their labels. Unlike values, those are few.
	labelIndex = "label"
)

func labelKeys(o client.Object) []string { return slices.Collect(maps.Keys(o.GetLabels())) }

func (p *pass) membersOf(ctx context.Context, farm render.Farm) (render.Members, error) {
	options := []client.ListOption{
		client.InNamespace(p.owner.GetNamespace()), client.MatchingLabelsSelector{Selector: farm.Matcher()},
		client.UnsafeDisableDeepCopy,
	}
	requirements, _ := farm.Matcher().Requirements()
	needsLabel := func(r labels.Requirement) bool { return !r.Matches(labels.Set{}) }
	if i := slices.IndexFunc(requirements, needsLabel); i >= 0 {
		options = append(options, client.MatchingFields{labelIndex: requirements[i].Key()})
	}
	var servers v1alpha1.MCPServerList
	err := p.client.List(ctx, &servers, options...)
	return farm.Among(servers.Items), err
}

// resolveFarm finds out how the profile's routers reach a farm, and how that is.
func (p *pass) resolveFarm(ctx context.Context, farm render.Farm, found *findings) (render.Target, error) {
	members, err := p.membersOf(ctx, farm)
	if err != nil {
		return render.Target{}, err
	}
	brokerToken, err := p.brokerToken(ctx)
	if err != nil {
		return render.Target{}, err
	}
	endpoint, err := p.atBroker(ctx, farm.Name, render.FarmToken(brokerToken, farm.Name))
	if err != nil {
		return render.Target{}, err
	}
	if brokerToken == "" {
		why := "the namespace has no broker yet: see the status of ComputerProfile " + p.owner.GetName()
		endpoint = render.Endpoint{Unavailable: why}
	}

	view := p.viewBroker(farm.Name)
	counts := view.demand.Counts
	found.farms = append(found.farms, v1alpha1.FarmStatus{
		Selector: farm.Selector, Servers: int32(len(members.Devices)),
		Free: int32(counts.Free), Held: int32(counts.Held), Waiting: int32(counts.Waiting),
		Away: int32(max(len(members.Devices)-counts.Free-counts.Held, 0)),
	})
	switch {
	case members.Fault != "":
		found.faults = append(found.faults, members.Fault)
	case members.Unavailable != "":
		found.missing = append(found.missing, members.Unavailable)
	case view.trouble != nil:
		found.broker = view.trouble
	case counts.Free+counts.Held == 0 && !slices.ContainsFunc(members.Devices, isReady):
		// A device that is being tidied between two holders counts as away, and is still ready.
		first := members.Devices[0]
		why := whyUnready(first, render.Endpoint{Unavailable: "MCPServer " + first.Name + " has no pod"})
		found.unready = append(found.unready, fmt.Sprintf("every device of serverSelector %q is away: %s", farm.Selector, why))
	}
	if err := p.releaseForGone(ctx, view, farm); err != nil {
		// The file goes ahead, and this is tried again.
		found.failed = cmp.Or(found.failed, err)
	}
	return members.Target(endpoint), nil
}

func isReady(server *v1alpha1.MCPServer) bool {
	return meta.IsStatusConditionTrue(server.Status.Conditions, v1alpha1.ConditionReady)
}

// releaseForGone ends the leases of holders whose pods have ended.
func (p *pass) releaseForGone(ctx context.Context, view brokerView, farm render.Farm) error {
	gone, err := stock.Gone(ctx, p, view.demand.HolderPods)
	if err != nil || len(gone) == 0 {
		return err
	}
	if _, err := p.stockAt(view, farm.Name)(ctx, lease.Stock{GoneHolders: gone}); err != nil {
		return fmt.Errorf("tell the broker of the holders that have ended: %w", err)
	}
	return nil
}

func (p *pass) setFarms(status *v1alpha1.ComputerProfileStatus, farms []v1alpha1.FarmStatus) {
	farms = farms[:min(len(farms), maxListedFarms)]
	if !slices.Equal(status.Farms, farms) && p.mayCount() {
		status.Farms = farms
	}
}
