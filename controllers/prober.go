package controllers

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"reflect"
	"sync"
	"time"
	"unique"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/saucer-mcp/saucer/controllers/render"
	"github.com/saucer-mcp/saucer/internal/listener/secure"
)

const (
	probeTimeout  = 5 * time.Second
	maxProbeBytes = 4 << 20
	// How often a pod is asked while something is awaited, and while what it says can change by itself.
	eagerly, often = time.Second, 5 * time.Second
)

// probe is a standing question to one of our pods: GET /v1/status, with a token.
type probe struct {
	pod        types.UID
	url, token string
	// name is the one that the pod must have a certificate for, from an authority in trusted.
	name    string
	trusted unique.Handle[string]
	every   time.Duration
}

// answer is what a gate or a router says. It is the zero value where the pod cannot be reached, or
// refuses the token.
type answer struct {
	Answered bool `json:"-"`

	Name     string `json:"name"`
	Version  string `json:"version"`
	Protocol string `json:"protocol"`
	Tools    []tool `json:"tools"`
	// Error is a gate's own account of why its server does not answer. It never quotes the server.
	Error string `json:"error"`
	// DeviceError is why one of our own servers cannot reach its device.
	DeviceError string `json:"device_error"`
	// Processes counts those of a stdio server.
	Processes struct {
		Used int `json:"used"`
		Max  int `json:"max"`
	} `json:"processes"`

	AgentServer struct {
		Connected bool   `json:"connected"`
		LastError string `json:"last_error"`
	} `json:"agent_server"`
	// Agents is how a router stands with its servers.
	Agents []routedAgent `json:"agents"`
}

type tool struct {
	Name     string `json:"name"`
	ReadOnly bool   `json:"read_only"`
}

// prober asks pods in the background, each at its own pace, so that one which hangs holds up neither
// a reconciliation nor another pod. A changed answer reconciles the resource that asked.
type prober struct {
	timeout time.Duration
	// life and queue are the controller's.
	life  context.Context
	queue workqueue.TypedRateLimitingInterface[ctrl.Request]

	mu       sync.Mutex
	standing map[ctrl.Request]map[probe]*question
}

type question struct {
	stop func()
	last *answer
}

func newProber(timeout time.Duration) *prober {
	return &prober{standing: map[ctrl.Request]map[probe]*question{}, timeout: timeout}
}

// transportTo leads to one of our pods, and through no proxy.
func transportTo(name, trusted string) *http.Transport {
	return &http.Transport{DialTLSContext: secure.Dial(nil, name, secure.Text(trusted)), IdleConnTimeout: time.Minute}
}

// Start makes a prober a source of a controller's requests.
func (p *prober) Start(ctx context.Context, queue workqueue.TypedRateLimitingInterface[ctrl.Request]) error {
	p.life, p.queue = ctx, queue
	return nil
}

// follow replaces a resource's probes.
func (p *prober) follow(owner ctrl.Request, probes []probe) {
	p.mu.Lock()
	defer p.mu.Unlock()
	before, after := p.standing[owner], map[probe]*question{}
	for _, wanted := range probes {
		if after[wanted] == nil {
			if after[wanted] = before[wanted]; after[wanted] == nil {
				after[wanted] = p.keepAsking(owner, wanted)
			}
		}
	}
	for old, q := range before {
		if after[old] == nil {
			q.stop()
		}
	}
	if p.standing[owner] = after; len(after) == 0 {
		delete(p.standing, owner)
	}
}

// keepAsking is called with the lock held. Between two askings a question costs a timer, not a goroutine's stack.
func (p *prober) keepAsking(owner ctrl.Request, target probe) *question {
	ctx, cancel := context.WithCancel(p.life)
	var timer *time.Timer
	q := &question{stop: func() {
		cancel()
		timer.Stop()
	}}
	timer = time.AfterFunc(0, func() {
		got, pause := p.ask(ctx, target), target.every
		p.mu.Lock()
		defer p.mu.Unlock()
		if ctx.Err() != nil {
			return
		}
		if !reflect.DeepEqual(q.last, &got) {
			q.last = &got
			p.queue.Add(owner)
		}
		if !got.Answered || got.Error != "" {
			pause = min(pause, often) // One bad moment must not leave status empty for long.
		}
		timer.Reset(wait.Jitter(pause, 0.2))
	})
	return q
}

func (p *prober) ask(ctx context.Context, target probe) answer {
	ctx, cancel := context.WithTimeout(ctx, p.timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target.url+"/v1/status", http.NoBody)
	if err != nil {
		return answer{}
	}
	request.Header.Set("Authorization", "Bearer "+target.token)
	via := transportTo(target.name, target.trusted.Value())
	via.DisableKeepAlives = true
	resp, err := via.RoundTrip(request)
	if err != nil {
		return answer{}
	}
	defer resp.Body.Close()
	got := answer{Answered: true}
	if resp.StatusCode != http.StatusOK || json.NewDecoder(io.LimitReader(resp.Body, maxProbeBytes)).Decode(&got) != nil {
		return answer{}
	}
	return got
}

// ask returns a pod's last answer, and keeps the question standing. It returns nil before the first.
func (p *pass) ask(pod *corev1.Pod, group render.Group, token string, every time.Duration) *answer {
	if pod.Status.PodIP == "" {
		return &answer{}
	}
	var trusted string
	if p.issuer != nil { // Whoever has a group's token has ensured its certificate.
		trusted = p.issuer.Trusted()
	}
	target := probe{
		pod: pod.UID, url: gateURL(pod, group.Port), token: token, every: every,
		name: group.TLSName(), trusted: unique.Make(trusted),
	}
	p.probes = append(p.probes, target)
	p.prober.mu.Lock()
	defer p.prober.mu.Unlock()
	if q := p.prober.standing[ctrl.Request{NamespacedName: p.key(p.owner.GetName())}][target]; q != nil {
		return q.last
	}
	return nil
}

// askForStatus is ask for an answer that status depends on. Before the first it returns the zero value,
// and status is left as it is.
func (p *pass) askForStatus(pod *corev1.Pod, group render.Group, token string, every time.Duration) answer {
	got := p.ask(pod, group, token, every)
	if got == nil {
		p.undecided = true
		return answer{}
	}
	return *got
}
