package stock

import (
	"context"
	"fmt"
	"time"
)

const (
	// soon is the shortest pause before another Sync.
	soon = 20 * time.Millisecond
	// cachePatience is how long a new pod may be missing from the cache before the API server is asked.
	cachePatience = 2 * time.Second
	// A pod that exists without being in the cache is asked for at pauses that grow between these bounds.
	firstCheck, slowestCheck = 50 * time.Millisecond, 10 * time.Second
)

// record is a pod that exists, or may.
type record struct {
	Pod
	// unsure is true while no request to create it has had a clear answer.
	unsure bool
	// checkAt is when to ask the API server for it. It is zero while the pod is in the cache.
	checkAt time.Time
	pause   time.Duration
}

func (r *record) inStock() bool { return !r.Deleting && r.Finished == "" }

// observe brings the records up to date.
func (k *Keeper) observe(ctx context.Context, pods Pods) error {
	if k.pods == nil {
		// The cache may lack what the last operator created, and what failed while there was none.
		listed, err := pods.Inherited(ctx)
		if err != nil {
			return fmt.Errorf("list the pods: %w", err)
		}
		k.pods = map[string]*record{}
		for _, pod := range listed {
			k.pods[pod.Name] = &record{Pod: pod}
		}
	}
	cached, err := pods.Cached(ctx)
	if err != nil {
		return fmt.Errorf("list the pods: %w", err)
	}
	inCache := make(map[string]bool, len(cached))
	for _, pod := range cached {
		inCache[pod.Name] = true
		r := k.see(pod)
		r.checkAt, r.pause = time.Time{}, 0
	}
	for name, r := range k.pods {
		if inCache[name] || r.unsure || k.now().Before(r.checkAt) {
			continue
		}
		if err := k.check(ctx, pods, r); err != nil {
			return err
		}
	}
	return nil
}

// check asks the API server for a pod that the cache lacks.
func (k *Keeper) check(ctx context.Context, pods Pods, r *record) error {
	pod, err := pods.Get(ctx, r.Name)
	switch {
	case err != nil:
		return fmt.Errorf("read pod %s: %w", r.Name, err)
	case pod == nil:
		delete(k.pods, r.Name)
		k.backoff.roomMade()
	default:
		k.see(*pod)
		r.pause = min(max(2*r.pause, firstCheck), slowestCheck)
		r.checkAt = k.now().Add(r.pause)
	}
	return nil
}

// see takes in one view of a pod. What cannot be undone stays, since this view may be older than the last.
func (k *Keeper) see(pod Pod) *record {
	r := k.pods[pod.Name]
	if r == nil {
		r = &record{}
		k.pods[pod.Name] = r
	}
	switch {
	case pod.Ready && !r.Ready:
		k.backoff.podWorks()
	case pod.Finished != "" && r.inStock() && !pod.Deleting && !r.Started:
		// Its successor may well end in the same way, as when a node turns pods away.
		k.backoff.fail(k.now(), "a pod ended before it had started: "+pod.Finished, true)
	}
	pod.Started, pod.Deleting = pod.Started || r.Started, pod.Deleting || r.Deleting
	if pod.URL == "" {
		pod.URL = r.URL
	}
	if pod.Finished == "" {
		pod.Finished = r.Finished
	}
	r.Pod, r.unsure = pod, false
	return r
}

// nextCheck is how long it is until a pod is to be asked for, or zero.
func (k *Keeper) nextCheck() time.Duration {
	var next time.Duration
	for _, r := range k.pods {
		if !r.checkAt.IsZero() {
			next = earliest(next, max(r.checkAt.Sub(k.now()), soon))
		}
	}
	return next
}
