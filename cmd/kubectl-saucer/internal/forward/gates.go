package forward

import (
	"context"
	"maps"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptrace"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/saucer-mcp/saucer/internal/mcp/delivery"
)

// gateTransport sends new calls to the target's chosen pod, and questions about earlier ones to the pod that
// had them, which holds their replies even when it is no longer ready.
type gateTransport struct {
	target *Target
	pooled atomic.Pointer[http.Transport]

	mu sync.Mutex
	// looked is when the chosen pod was last looked at.
	looked time.Time
	// pods has the name of each gate's pod.
	pods map[string]string
}

func newGateTransport(t *Target) *gateTransport {
	g := &gateTransport{target: t, pods: map[string]string{}, looked: time.Now()}
	g.pooled.Store(t.Transport())
	return g
}

// lookEvery is well within the seconds for which a router's pod still serves after its deletion.
const lookEvery = 500 * time.Millisecond

// leaveStoppingPod gives up the tunnels to a pod that is being deleted, as a Service would. A call that crossed
// its router's exit could not be told from one that ran. A gate needs none of this, since it says which ran.
func (g *gateTransport) leaveStoppingPod(ctx context.Context) {
	g.mu.Lock()
	due := len(g.pods) == 0 && time.Since(g.looked) > lookEvery
	g.mu.Unlock()
	if !due {
		return
	}
	if g.target.isStopping(ctx) {
		g.pooled.Swap(g.target.Transport()).CloseIdleConnections()
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.looked = time.Now()
}

func (g *gateTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Method == http.MethodPost {
		g.leaveStoppingPod(r.Context())
	}
	via := g.pooled.Load()
	if r.Method != http.MethodPost && r.Header.Get(delivery.IDHeader) != "" {
		via = g.backTo(delivery.Take(r.Header.Clone()).Gates)
		if r.Method == http.MethodGet {
			g.pooled.Load().CloseIdleConnections() // One tunnel was lost, and the others have probably met its fate.
		}
	}
	var pod atomic.Pointer[string]
	ctx := httptrace.WithClientTrace(r.Context(), &httptrace.ClientTrace{GotConn: func(got httptrace.GotConnInfo) {
		if conn, ok := got.Conn.(podConn); ok {
			pod.Store(&conn.pod)
		}
	}})
	resp, err := via.RoundTrip(r.WithContext(ctx))
	if err != nil {
		return nil, err
	}
	if gate := resp.Header.Get(delivery.GateHeader); gate != "" {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.pods[gate] = *pod.Load()
	}
	return resp, nil
}

// backTo returns a transport for one request to one of some gates. Its tunnel is new, since one from the
// pool may be dead or lead elsewhere.
func (g *gateTransport) backTo(gates []string) *http.Transport {
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		pod, err := g.podOf(ctx, gates)
		if err != nil {
			return nil, unreached{err}
		}
		return g.target.dialPod(pod)
	}
	return &http.Transport{DialContext: dial, DisableCompression: true, DisableKeepAlives: true}
}

// podOf picks among the gates' pods as a Service would. If all are gone, their successor is to say so.
func (g *gateTransport) podOf(ctx context.Context, gates []string) (*corev1.Pod, error) {
	if g.target.Only != nil {
		return g.target.Pod(ctx)
	}
	pods, err := g.target.Cluster.Pods(ctx, g.target.Service.Spec.Selector)
	if err != nil {
		return nil, err
	}
	running := map[string]*corev1.Pod{}
	for i, pod := range pods {
		if pod.Status.Phase == corev1.PodRunning {
			running[pod.Name] = &pods[i]
		}
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	maps.DeleteFunc(g.pods, func(_, pod string) bool { return running[pod] == nil })
	left := slices.DeleteFunc(slices.Clone(gates), func(gate string) bool { return g.pods[gate] == "" })
	if len(left) == 0 {
		return g.target.choose(pods)
	}
	return running[g.pods[left[rand.IntN(len(left))]]], nil //nolint:gosec // It only spreads the tries.
}
