// Package stock keeps as many pods of one pool as its broker asks for.
//
// It is safe on a cache that lags: it remembers the pods that it has created and not yet seen, and asks the API
// server before it calls a pod gone. It knows nothing of Kubernetes beyond the interface Pods.
package stock

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/saucer-mcp/saucer/internal/mcp/lease"
)

// Pod is one of the pool's pods.
type Pod struct {
	lease.Pod
	// Deleting is true once its deletion has been asked for.
	Deleting bool
	// Finished, if set, is why its containers have ended for good.
	Finished string
}

// Pods is the API server, as far as one pool goes. Its methods may be called concurrently.
type Pods interface {
	// Cached lists the pods as they were at some time, which may be long ago. It may leave finished ones out.
	Cached(ctx context.Context) ([]Pod, error)
	// Inherited lists the pods as they were at some time after the last Keeper of the pool had ended.
	Inherited(ctx context.Context) ([]Pod, error)
	// Get returns a pod as it is, or nil if it does not exist.
	Get(ctx context.Context, name string) (*Pod, error)
	// Create makes a pod of the plan's revision. After an error other than a *RefusedError, the pod may exist.
	Create(ctx context.Context, name string) error
	// Delete succeeds for a pod that does not exist. A spent pod serves nobody, and needs little time to stop.
	Delete(ctx context.Context, name string, spent bool) error
	Holders
}

// Holders knows the pods of those who hold leases.
type Holders interface {
	// HolderEnded reports whether a holder's pod, given as NAME/UID, has certainly ended.
	HolderEnded(ctx context.Context, pod string) (bool, error)
}

// RefusedError says that a request to create a pod had no effect, as under a full quota.
type RefusedError struct{ Cause error }

func (e *RefusedError) Error() string { return e.Cause.Error() }

// Unwrap returns the cause.
func (e *RefusedError) Unwrap() error { return e.Cause }

// Broker gives a pool's broker its Stock, and returns the answer.
type Broker func(context.Context, lease.Stock) (lease.PoolDemand, error)

// BrokerAt is the Broker of one pool, or farm, at a peer.
func BrokerAt(peer lease.Peer, pool string) Broker {
	return func(ctx context.Context, stock lease.Stock) (lease.PoolDemand, error) {
		return lease.Call[lease.PoolDemand](ctx, peer, http.MethodPut, lease.StockPath+pool, stock)
	}
}

// Plan is what the pool's spec asks for.
type Plan struct {
	// Prefix begins the name of each new pod.
	Prefix string
	// Failing, if set, is why a pod that exists does not start. Holders that wait are told.
	Failing   string
	Revision  string
	Warm, Max int
}

// Outcome is how a pool stands after Sync.
type Outcome struct {
	Demand lease.PoolDemand
	// Trouble, if set, is why pods do not come.
	Trouble string
	// Again, if set, is when to call Sync, even if neither the cache nor the demand has changed by then.
	Again time.Duration
}

// Keeper keeps one pool. Its zero value is ready for use, by one goroutine at a time.
type Keeper struct {
	// Now replaces the clock, if set.
	Now func() time.Time

	// pods are all that exist or may exist. It is nil before the first list.
	pods     map[string]*record
	revision string
	backoff  backoff
}

// Sync tells the broker which pods exist, deletes those that it calls spent, and creates those that it lacks.
// Call it whenever the cache, the broker's demand or a holder's pod has changed, and again after an error.
func (k *Keeper) Sync(ctx context.Context, plan Plan, pods Pods, broker Broker) (Outcome, error) {
	if plan.Revision != k.revision {
		k.revision, k.backoff = plan.Revision, backoff{}
	}
	if err := k.observe(ctx, pods); err != nil {
		return Outcome{}, err
	}
	told := k.stock(plan)
	demand, err := broker(ctx, told)
	if err != nil {
		return Outcome{}, fmt.Errorf("tell the broker of the pods: %w", err)
	}
	// Neither a holder that cannot be looked up nor a pod that cannot be deleted holds up the rest.
	var holdersErr error
	if told.GoneHolders, holdersErr = Gone(ctx, pods, demand.HolderPods); len(told.GoneHolders) > 0 {
		if demand, err = broker(ctx, told); err != nil {
			return Outcome{}, fmt.Errorf("tell the broker of the holders that have ended: %w", err)
		}
	}
	spent := map[string]bool{}
	for _, name := range demand.Spent {
		spent[name] = true
	}
	deleteErr := k.delete(ctx, pods, true, func(r *record) bool { return spent[r.Name] || r.Finished != "" })
	again := k.replenish(ctx, plan, pods, demand.Wanted, spent)

	if now := k.stock(plan); now.Trouble != told.Trouble || !slices.Equal(now.Pods, told.Pods) {
		again = soon // The broker is to hear of this, whether or not the cache does.
	}
	outcome := Outcome{Demand: demand, Trouble: k.backoff.trouble, Again: earliest(again, k.nextCheck())}
	return outcome, errors.Join(holdersErr, deleteErr)
}

// Clear deletes all pods, held ones too. It returns when to call it again, or zero once none is left to delete.
func (k *Keeper) Clear(ctx context.Context, pods Pods) (time.Duration, error) {
	if err := k.observe(ctx, pods); err != nil {
		return 0, err
	}
	for _, r := range k.pods {
		// Should such a pod turn up after all, the cache will show it.
		r.unsure = false
	}
	k.backoff = backoff{}
	err := k.delete(ctx, pods, false, func(*record) bool { return true })
	return k.nextCheck(), err
}

// Gone returns those of the holders' pods that have ended.
func Gone(ctx context.Context, holders Holders, pods []string) ([]string, error) {
	var gone []string
	for _, pod := range pods {
		ended, err := holders.HolderEnded(ctx, pod)
		if err != nil {
			return gone, fmt.Errorf("look up the holder's pod %s: %w", pod, err)
		}
		if ended {
			gone = append(gone, pod)
		}
	}
	return gone, nil
}

func (k *Keeper) stock(plan Plan) lease.Stock {
	stock := lease.Stock{Revision: plan.Revision, Warm: plan.Warm, Max: plan.Max}
	stock.Trouble = cmp.Or(k.backoff.trouble, plan.Failing)
	for _, r := range k.pods {
		if r.inStock() {
			stock.Pods = append(stock.Pods, r.Pod.Pod)
		}
	}
	slices.SortFunc(stock.Pods, func(a, b lease.Pod) int { return cmp.Compare(a.Name, b.Name) })
	return stock
}

func (k *Keeper) now() time.Time {
	if k.Now != nil {
		return k.Now()
	}
	return time.Now()
}

// earliest takes zero for never.
func earliest(a, b time.Duration) time.Duration {
	if a == 0 || b == 0 {
		return max(a, b)
	}
	return min(a, b)
}
