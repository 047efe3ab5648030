// Package reach gets at a profile's tools from outside the cluster: through one of its routers' pods
// or, where it has none, with a router in this process.
package reach

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"k8s.io/utils/ptr"

	"github.com/saucer-mcp/saucer/api/v1alpha1"
	"github.com/saucer-mcp/saucer/cmd/kubectl-saucer/internal/cluster"
	"github.com/saucer-mcp/saucer/cmd/kubectl-saucer/internal/forward"
	"github.com/saucer-mcp/saucer/controllers/render"
	"github.com/saucer-mcp/saucer/internal/cli/terminal"
	"github.com/saucer-mcp/saucer/internal/door/httpdoor"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
	"github.com/saucer-mcp/saucer/internal/router"
	"github.com/saucer-mcp/saucer/internal/statedir"
)

// routerRestart is how long a router's pod is waited for. Only it has the results of commands without a
// gate, and a kubelet starts a container again at once the first time, and after 10 s and 20 s the next.
const routerRestart = 30 * time.Second

// access is one profile, and what has been set up to reach it. It is for one goroutine at a time,
// but for reach, which the router calls.
type access struct {
	cluster *cluster.Cluster
	profile *v1alpha1.ComputerProfile
	// caDir holds the certificates of remote servers' CAs, if there are any.
	caDir string

	mu sync.Mutex
	// relays are by their targets' keys.
	relays map[string]*forward.Relay
}

func newAccess(ctx context.Context, c *cluster.Cluster, name string) (*access, error) {
	profile, err := c.Profile(ctx, name)
	return &access{cluster: c, profile: profile, relays: map[string]*forward.Relay{}}, err
}

func (a *access) close() {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, relay := range a.relays {
		relay.Close()
	}
	_ = os.RemoveAll(a.caDir)
}

// relay returns the URL on loopback of a target, which stays the same for one Service or pod.
func (a *access) relay(ctx context.Context, target *forward.Target) (string, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.relays[target.Key()] == nil {
		if err := target.Check(ctx); err != nil {
			return "", err
		}
		relay, err := target.Listen(ctx)
		if err != nil {
			return "", err
		}
		a.relays[target.Key()] = relay
	}
	return a.relays[target.Key()].URL, nil
}

func (a *access) routers() *forward.Target {
	routers := render.RoutersOf(a.profile)
	target := &forward.Target{Cluster: a.cluster, Service: routers.Service()}
	target.Title = "spec.router of ComputerProfile " + a.profile.Name
	target.Names = RouterPods(a.profile)
	return target
}

// RouterPods returns the names that the pods of a profile's spec.router have.
func RouterPods(profile *v1alpha1.ComputerProfile) (names []string) {
	if profile.Spec.Router == nil {
		return nil
	}
	for i := range ptr.Deref(profile.Spec.Router.Replicas, 1) {
		names = append(names, fmt.Sprintf("%s-%d", render.RoutersOf(profile).Name, i))
	}
	return names
}

// RouterToken reads the token of those pods.
func RouterToken(ctx context.Context, c *cluster.Cluster, profile *v1alpha1.ComputerProfile) (string, error) {
	data, err := c.SecretOf(ctx, profile, v1alpha1.RouterTokenSecretName(profile.Name))
	return strings.TrimSpace(string(data[v1alpha1.TokenSecretKey])), err
}

func (a *access) routerToken(ctx context.Context) (string, error) {
	return RouterToken(ctx, a.cluster, a.profile)
}

func (a *access) routerClient(ctx context.Context) (*httpdoor.ResumingClient, error) {
	routers := a.routers()
	routers.Stay = routerRestart
	found := make(chan error, 1)
	go func() { found <- routers.Prepare(ctx) }()
	token, err := a.routerToken(ctx)
	if err := cmp.Or(err, <-found); err != nil {
		return nil, err
	}
	through := &http.Client{Transport: routers.Transport()}
	// Routers that serve HTTPS take plain HTTP from loopback, where a port-forward arrives.
	plain := httpdoor.Client{URL: "http://localhost", Token: token, HTTP: through}
	return &httpdoor.ResumingClient{Client: plain, Reread: a.routerToken}, nil
}

func (a *access) newRouter(s setup) *router.Router { return router.New(s.file, a.options(s)) }

// options make a router log nothing: what goes wrong with a server is in the result of the command that needed it.
// Whoever may read the profile's Secret may also ask the broker for all its leases.
func (a *access) options(s setup) router.Options {
	quiet := slog.New(slog.DiscardHandler)
	opts := router.Options{OnDemand: true, Log: quiet, Reach: a.reach, AllLeases: true, Policy: s.rules}
	opts.LeaseDir = statedir.ForLeases(string(a.profile.UID))
	return opts
}

// Open returns a router for a profile, with the function that lets go of it.
func Open(ctx context.Context, c *cluster.Cluster, profile string) (terminal.Router, func(), error) {
	a, err := newAccess(ctx, c, profile)
	if err != nil {
		return nil, nil, err
	}
	if a.profile.Spec.Router != nil {
		client, err := a.routerClient(ctx)
		if err != nil {
			return nil, nil, err
		}
		return client, client.Close, nil
	}
	return a.inProcess(ctx, nil)
}

// inProcess is Open with a router in this process. narrow, if set, first takes entries out of the file.
func (a *access) inProcess(ctx context.Context, narrow func(*mcpfile.File)) (terminal.Router, func(), error) {
	own, err := a.ownSetup(ctx, narrow)
	if err != nil {
		a.close()
		return nil, nil, err
	}
	rt := a.newRouter(own)
	return terminal.InProcess(rt), func() {
		rt.Close()
		a.close()
	}, nil
}
