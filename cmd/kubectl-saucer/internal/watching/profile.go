package watching

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/saucer-mcp/saucer/api/v1alpha1"
	"github.com/saucer-mcp/saucer/cmd/kubectl-saucer/internal/approving"
	"github.com/saucer-mcp/saucer/cmd/kubectl-saucer/internal/cluster"
	"github.com/saucer-mcp/saucer/cmd/kubectl-saucer/internal/reach"
	"github.com/saucer-mcp/saucer/internal/console"
	"github.com/saucer-mcp/saucer/internal/door/httpdoor"
)

const askAsCaller = "name a caller in spec.console.watch, and run the console with its --caller, " +
	"--service-account or --token-file"

// profile is what is kept of a ComputerProfile between two looks. Its Watcher's lock guards it.
type profile struct {
	watcher *Watcher
	spec    *v1alpha1.ComputerProfile
	// asCaller is the token of the user's credential, and asRouter that of the profile's routers.
	asCaller, asRouter *approving.Token
	// pods are those of the last listing that succeeded.
	pods []corev1.Pod
	// here is the router in this process while stop is set.
	here console.Source
	stop func()
}

// look adds the profile's routers in the order of preference: those that outlast an agent come first.
func (p *profile) look(ctx context.Context, found *findings) {
	if p.spec.Spec.Router == nil {
		p.addOwnRouter(ctx, found)
	} else {
		p.endRouter()
	}
	token, err := p.callerToken(ctx)
	if err != nil {
		found.notef("Profile %s is shown without your caller's token: %v.", p.spec.Name, err)
	} else if name := p.watcher.opts.Caller; name != "" && !p.letsWatch(name) {
		found.notef("Profile %s shows caller %s only its own commands and computers: add it to spec.console.watch.",
			p.spec.Name, name)
	}
	replicas, sidecars := p.listPods(ctx, found)
	if p.spec.Spec.Router != nil {
		p.addReplicas(ctx, found, replicas, token)
	}
	p.addSidecars(ctx, found, sidecars, token)
}

func (p *profile) letsWatch(caller string) bool {
	rights := p.spec.Spec.Console
	return rights != nil && slices.Contains(slices.Concat(rights.Watch, rights.TakeOver), caller)
}

// callerToken returns nil for a user who has named no credential.
func (p *profile) callerToken(ctx context.Context) (_ *approving.Token, err error) {
	if w := p.watcher; p.asCaller == nil && w.opts.IsSet() {
		p.asCaller, err = w.opts.Hold(ctx, w.cluster, p.spec)
	}
	return p.asCaller, err
}

func (p *profile) routerToken(ctx context.Context) (_ *approving.Token, err error) {
	if p.asRouter == nil {
		c, spec := p.watcher.cluster, p.spec
		read := func(ctx context.Context) (string, error) { return reach.RouterToken(ctx, c, spec) }
		p.asRouter, err = approving.HoldToken(ctx, read)
	}
	return p.asRouter, err
}

func (p *profile) addOwnRouter(ctx context.Context, found *findings) {
	if p.stop == nil {
		client, stop, err := reach.ForConsole(ctx, p.watcher.cluster, p.spec.Name)
		if err != nil {
			found.notef("Profile %s has no spec.router, and none can run on this machine: %v.", p.spec.Name, err)
			return
		}
		p.watcher.started++
		// No pod has a "~" in its name.
		id := fmt.Sprintf("%s~%d", p.spec.Name, p.watcher.started)
		p.here, p.stop = console.Source{ID: id, Profile: p.spec.Name, Client: client}, stop
	}
	found.sources = append(found.sources, p.here)
}

func (p *profile) endRouter() {
	if p.stop != nil {
		p.stop()
		p.stop = nil
	}
}

func (p *profile) access() approving.Pods {
	return approving.Pods{Cluster: p.watcher.cluster, Profile: p.spec, Trusted: p.watcher.opts.Trusted}
}

// listPods keeps to the last listing while the API server fails, so that no stream or takeover ends for that.
func (p *profile) listPods(ctx context.Context, found *findings) (replicas, sidecars []*corev1.Pod) {
	pods, err := p.access().List(ctx)
	switch {
	case cluster.LacksRight(err):
		found.notef("The sidecars of profile %s cannot be found: %v.", p.spec.Name, err)
		// A Role may still name the routers' pods.
		p.pods, _ = p.watcher.cluster.PodsNamed(ctx, reach.RouterPods(p.spec))
	case err != nil:
		found.notef("The pods of profile %s may have changed: %v.", p.spec.Name, err)
	default:
		p.pods = pods
	}
	only := p.watcher.opts.Pod
	for i := range p.pods {
		switch pod := &p.pods[i]; {
		case pod.Status.Phase != corev1.PodRunning:
		case approving.IsReplica(pod, p.spec):
			replicas = append(replicas, pod)
		case only == "" || only == pod.Name:
			sidecars = append(sidecars, pod)
		}
	}
	return replicas, sidecars
}

func (p *profile) addReplicas(ctx context.Context, found *findings, pods []*corev1.Pod, token *approving.Token) {
	suffix := ""
	if token == nil {
		var err error
		if token, err = p.routerToken(ctx); err != nil {
			found.notef("The routers of profile %s are not shown: %v, or %s.", p.spec.Name, err, askAsCaller)
			return
		}
		// With a caller's token, the same pod is another source.
		suffix = "~token"
		if len(p.spec.Spec.Callers)+len(p.spec.Spec.Rules) > 0 {
			found.notef("The routers' token of profile %s shows no caller's commands, and cannot take over or approve: %s.",
				p.spec.Name, askAsCaller)
		}
	}
	if len(pods) == 0 {
		found.notef(`No router of profile %s is seen to run: "kubectl saucer tree %[1]s" says why.`, p.spec.Name)
	}
	for _, pod := range pods {
		p.addPod(ctx, found, pod, token, pod.Name+suffix)
	}
}

func (p *profile) addSidecars(ctx context.Context, found *findings, pods []*corev1.Pod, token *approving.Token) {
	if token == nil {
		if len(pods) > 0 {
			found.notef("The commands of agents with a sidecar of profile %s, as in pod %s, are not shown: %s.",
				p.spec.Name, pods[0].Name, askAsCaller)
		}
		return
	}
	for _, pod := range pods {
		found.sidecars++
		if found.sidecars <= maxSidecars {
			p.addPod(ctx, found, pod, token, pod.Name)
		}
	}
}

func (p *profile) addPod(ctx context.Context, found *findings, pod *corev1.Pod, token *approving.Token, id string) {
	switch client, err := p.access().Client(ctx, pod, token); {
	case err != nil:
		found.notef("Pod %s is not shown: %v.", pod.Name, err)
	case client == nil:
		found.notef(`Pod %s is not shown while its router is down: "kubectl describe pod %[1]s" says why.`, pod.Name)
	default:
		// A new client would open new port-forwards, and leave those of the last one idle.
		key := clientKey{source: id, profile: p.spec.UID, pod: pod.UID}
		client = cmp.Or(p.watcher.clients[key], client)
		found.clients[key] = client
		found.sources = append(found.sources, console.Source{ID: id, Profile: p.spec.Name, Pod: pod.Name, Client: client})
	}
}

// clientKey tells a source from a later one of the same name.
type clientKey struct {
	source       string
	profile, pod types.UID
}

type podClients map[clientKey]*httpdoor.ResumingClient

// closeAllBut ends the idle port-forwards of the clients that are not kept.
func (all podClients) closeAllBut(kept podClients) {
	for key, client := range all {
		if kept[key] == nil {
			client.Client.HTTP.CloseIdleConnections()
		}
	}
}
