// Package watching finds what the console shows of a namespace: the routers that the user's own rights reach, the
// health of profiles and servers, and a note on each thing that stays hidden.
package watching

import (
	"context"
	"fmt"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/saucer-mcp/saucer/api/v1alpha1"
	"github.com/saucer-mcp/saucer/cmd/kubectl-saucer/internal/approving"
	"github.com/saucer-mcp/saucer/cmd/kubectl-saucer/internal/cluster"
	"github.com/saucer-mcp/saucer/internal/cli/terminal"
	"github.com/saucer-mcp/saucer/internal/console"
)

const (
	// maxSidecars bounds the port-forwards that stay open, each of which costs the API server and a kubelet.
	maxSidecars = 32
	// unwatchedAfter is how long after a page's last look the routers in this process end, with their port-forwards.
	unwatchedAfter = time.Minute
)

// Watcher follows the pods of one profile, or of all in a namespace.
type Watcher struct {
	cluster *cluster.Cluster
	// only is the profile's name, or empty for all.
	only string
	opts approving.Options

	mu       sync.Mutex
	profiles map[types.UID]*profile
	// clients are those of the last look.
	clients podClients
	// started counts the routers in this process, so that each has an ID of its own.
	started int
	idle    *time.Timer
}

// New fails where the arguments are wrong, or there is nothing that the user may see.
func New(ctx context.Context, c *cluster.Cluster, name string, opts approving.Options) (*Watcher, error) {
	w := &Watcher{cluster: c, only: name, opts: opts, profiles: map[types.UID]*profile{}}
	specs, err := w.specs(ctx)
	if name == "" && cluster.LacksRight(err) {
		return nil, fmt.Errorf("%w, or name a profile", err)
	}
	if err != nil {
		return nil, err
	}
	if name == "" && opts.File != "" {
		if len(specs) != 1 {
			return nil, terminal.Usagef("name a profile with --token-file, so that no other profile's pods get the token")
		}
		w.only = specs[0].Name
	}
	if err := w.checkCredential(ctx, specs); err != nil {
		return nil, err
	}
	w.idle = time.AfterFunc(unwatchedAfter, w.endRouters)
	return w, nil
}

// checkCredential fails if the credential gives a token for none of the profiles.
func (w *Watcher) checkCredential(ctx context.Context, specs []v1alpha1.ComputerProfile) (err error) {
	if !w.opts.IsSet() {
		return nil
	}
	for i := range specs {
		if _, err = w.track(&specs[i]).callerToken(ctx); err == nil {
			return nil
		}
	}
	return err
}

func (w *Watcher) specs(ctx context.Context) ([]v1alpha1.ComputerProfile, error) {
	if w.only == "" {
		return w.cluster.Profiles(ctx)
	}
	spec, err := w.cluster.Profile(ctx, w.only)
	if err != nil {
		return nil, err
	}
	return []v1alpha1.ComputerProfile{*spec}, nil
}

func (w *Watcher) track(spec *v1alpha1.ComputerProfile) *profile {
	p := w.profiles[spec.UID]
	if p == nil {
		p = &profile{watcher: w}
		w.profiles[spec.UID] = p
	}
	p.spec = spec
	return p
}

// Sources returns the routers that run now, and says what is hidden.
func (w *Watcher) Sources(ctx context.Context) ([]console.Source, []string, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	defer w.idle.Reset(unwatchedAfter)
	specs, err := w.specs(ctx)
	if err != nil {
		return nil, nil, err
	}
	found := &findings{clients: podClients{}}
	kept := map[types.UID]*profile{}
	for i := range specs {
		p := w.track(&specs[i])
		p.look(ctx, found)
		kept[p.spec.UID] = p
	}
	for uid, p := range w.profiles {
		if kept[uid] == nil {
			p.endRouter()
		}
	}
	w.clients.closeAllBut(found.clients)
	w.profiles, w.clients = kept, found.clients
	if len(specs) == 0 {
		found.notef("Namespace %s has no ComputerProfile: create one, or choose another with -n.", w.cluster.Namespace)
	}
	if found.sidecars > maxSidecars {
		found.notef("Only %d of %d sidecars are followed: name a profile, or choose a pod with --pod.",
			maxSidecars, found.sidecars)
	}
	if w.opts.Pod != "" && found.sidecars == 0 {
		found.notef("No sidecar is followed in a pod %q: check --pod.", w.opts.Pod)
	}
	return found.sources, found.notes, nil
}

// Close ends the routers in this process.
func (w *Watcher) Close() {
	w.idle.Stop()
	w.endRouters()
}

func (w *Watcher) endRouters() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, p := range w.profiles {
		p.endRouter()
	}
}

// findings are the outcome of one look at the namespace.
type findings struct {
	sources []console.Source
	clients podClients
	notes   []string
	// sidecars counts those over the limit too.
	sidecars int
}

func (f *findings) notef(format string, args ...any) {
	f.notes = append(f.notes, fmt.Sprintf(format, args...))
}
