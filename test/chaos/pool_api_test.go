//go:build chaos

package chaos

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/saucer-mcp/saucer/controllers/stock"
	"github.com/saucer-mcp/saucer/internal/mcp/lease"
)

// usualLag is how far the cache is behind when nothing is wrong.
const usualLag = 30 * time.Millisecond

// apiServer has the pods of one pool, runs them, and shows them through a cache that lags.
type apiServer struct {
	site *site
	pool string

	mu   sync.Mutex
	pods map[string]*apiPod
	// views are what the cache has yet to show, after the one that it does.
	views []view
	// frozenUntil holds the cache still.
	frozenUntil time.Time
}

type apiPod struct {
	stock.Pod
	machine *machine
	// over keeps its gate from being started again. The machine's mutex guards it.
	over bool
}

type view struct {
	at   time.Time
	pods []stock.Pod
}

func (a *apiServer) list() (pods []stock.Pod) {
	for _, pod := range a.pods {
		pods = append(pods, pod.Pod)
	}
	return pods
}

func (a *apiServer) change(do func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	do()
	a.views = append(a.views, view{time.Now(), a.list()})
}

func (a *apiServer) Cached(context.Context) ([]stock.Pod, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for len(a.views) > 1 && time.Since(a.views[1].at) > usualLag && time.Now().After(a.frozenUntil) {
		a.views = a.views[1:]
	}
	return a.views[0].pods, nil
}

func (a *apiServer) List(context.Context) ([]stock.Pod, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.list(), nil
}

func (a *apiServer) Inherited(ctx context.Context) ([]stock.Pod, error) { return a.List(ctx) }

func (a *apiServer) Get(_ context.Context, name string) (*stock.Pod, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if pod := a.pods[name]; pod != nil {
		return new(pod.Pod), nil
	}
	return nil, nil
}

func (a *apiServer) HolderEnded(_ context.Context, pod string) (bool, error) {
	_, ended := a.site.endedJobs.Load(pod)
	return ended, nil
}

// revisedAPI creates pods of one revision.
type revisedAPI struct {
	*apiServer
	revision int
}

var errTimeout = errors.New("the API server timed out")

// Create sometimes fails, before or after it has had its effect.
func (a revisedAPI) Create(_ context.Context, name string) (err error) {
	luck := a.site.draw(400)
	if luck == 0 {
		return errTimeout
	}
	a.change(func() {
		if a.pods[name] != nil {
			err = &stock.RefusedError{Cause: errors.New("it exists already")}
			return
		}
		pod := &apiPod{machine: &machine{site: a.site, pool: a.pool, name: name, revision: a.revision}}
		pod.machine.address = a.site.takeAddress()
		pod.Pod.Pod = lease.Pod{Name: name, Revision: strconv.Itoa(a.revision)}
		a.pods[name] = pod
		pod.machine.note(PodCreated)
		a.site.spawn(func() { a.start(pod) })
	})
	if luck == 1 {
		return errTimeout
	}
	return err
}

// start is the kubelet's part. One server in ten is slower to start than its gate.
func (a *apiServer) start(pod *apiPod) {
	a.site.pause(20)
	slow := a.site.draw(10) == 0
	if !slow {
		pod.machine.becomeReady()
	}
	a.startGate(pod)
	if slow {
		a.site.pause(200)
		pod.machine.becomeReady()
	}
	a.site.pause(50)
	a.change(func() { pod.Ready = pod.Started && pod.Finished == "" })
}

func (a *apiServer) startGate(pod *apiPod) {
	m := pod.machine
	m.mu.Lock()
	defer m.mu.Unlock()
	if !pod.over && m.gate == nil {
		m.startGate()
		a.change(func() { pod.Started, pod.URL = true, "http://"+m.address })
	}
}

func (a *apiServer) Delete(_ context.Context, name string, spent bool) error {
	a.change(func() {
		pod := a.pods[name]
		if pod == nil || pod.Deleting {
			return
		}
		if spent {
			pod.machine.note(PodSpent)
		}
		pod.Deleting = true
		a.site.spawn(func() { a.remove(pod) })
	})
	return nil
}

func (a *apiServer) remove(pod *apiPod) {
	m := pod.machine
	m.mu.Lock()
	pod.over = true
	m.stopGate()
	m.mu.Unlock()
	// The next pod has this address while the cache still shows this one.
	a.site.freeAddress(m.address)
	a.change(func() {
		delete(a.pods, pod.Name)
		m.note(PodRemoved)
	})
}

// crash ends a pod without a word from its gate, as when its node evicts it.
func (a *apiServer) crash(pod *apiPod) {
	pod.machine.mu.Lock()
	pod.over = true
	pod.machine.killGate(false)
	pod.machine.mu.Unlock()
	a.site.pause(200)
	a.change(func() { pod.Ready, pod.Finished = false, "Evicted" })
}

func (a *apiServer) restartGate(pod *apiPod) {
	pod.machine.mu.Lock()
	pod.machine.killGate(true)
	pod.machine.mu.Unlock()
	a.change(func() { pod.Ready = false })
	a.site.pause(300)
	a.startGate(pod)
	a.change(func() { pod.Ready = pod.Finished == "" })
}

// pick returns up to count running pods, and first those that have served a holder.
func (a *apiServer) pick(count int) []*apiPod {
	a.mu.Lock()
	defer a.mu.Unlock()
	var used, fresh []*apiPod
	for _, name := range slices.Sorted(maps.Keys(a.pods)) {
		switch pod := a.pods[name]; {
		case !pod.Started || pod.Deleting || pod.Finished != "":
		case pod.machine.lastHolder.Load() != nil && len(used) < count-1:
			used = append(used, pod)
		default:
			fresh = append(fresh, pod)
		}
	}
	all := slices.Concat(used, fresh)
	return all[:min(count, len(all))]
}
