// Package brokertest is a pool on loopback, for tests: a real broker, real gates before mcptest servers, and a
// stand-in for the operator that starts and stops those.
package brokertest

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/saucer-mcp/saucer/internal/broker"
	"github.com/saucer-mcp/saucer/internal/broker/books"
	"github.com/saucer-mcp/saucer/internal/gate"
	"github.com/saucer-mcp/saucer/internal/idle"
	"github.com/saucer-mcp/saucer/internal/mcp/lease"
	"github.com/saucer-mcp/saucer/internal/mcp/mcptest"
)

const (
	// Name is the pool's.
	Name = "shell"
	// Token is what its routers show.
	Token = "token-of-the-test-pool"

	operatorToken, revision = "token-of-the-operator", "1"
)

// Options describe a pool. Each of its pods has the tool "hostname", which returns the pod's name, beside Tools.
type Options struct {
	Warm, Max int
	Terms     lease.Terms
	Tools     []mcptest.Tool
	// Upstream, if set, is the URL of one server that stands in for those of all pods.
	Upstream string
	// NewUpstream, if set, gives each pod its server, which is to end with the context.
	NewUpstream func(life context.Context, pod string) *gate.Upstream
}

// Pool runs until its test ends.
type Pool struct {
	t       testing.TB
	opts    Options
	address string

	mu         sync.Mutex
	stopBroker func()
	pods       map[string]*pod
	made       int
	gone       []string
	catalog    *lease.Catalog
	demand     lease.PoolDemand
}

// Start returns a pool whose first pods are on their way.
func Start(t testing.TB, opts Options) *Pool {
	p := &Pool{t: t, opts: opts, address: "127.0.0.1:0", pods: map[string]*pod{}}
	p.StartBroker()
	ctx, cancel := context.WithCancel(context.Background())
	var operator sync.WaitGroup
	operator.Go(func() {
		via := &http.Transport{DisableKeepAlives: true}
		for idle.Sleep(ctx, 10*time.Millisecond) == nil {
			p.restock(ctx, lease.Peer{Via: via, URL: p.brokerURL(), Token: operatorToken})
		}
	})
	t.Cleanup(func() {
		cancel()
		operator.Wait()
		for _, name := range p.Pods() {
			p.Delete(name)
		}
		p.StopBroker()
	})
	return p
}

func (p *Pool) brokerURL() string { return "http://" + p.address }

// Keys returns the keys by which an entry of mcp.yaml reaches the pool, in flow style. A group stands for a profile.
func (p *Pool) Keys(group string) string {
	address := lease.Address{Pool: Name, Group: group, Shared: p.opts.Terms.Shared}
	return fmt.Sprintf("type: http, url: %q, auth: %s", p.brokerURL()+address.Path(), Token)
}

// StartBroker starts one that knows nothing, at the address of the last.
func (p *Pool) StartBroker() {
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", p.address)
	if err != nil {
		p.t.Fatal(err)
	}
	if address := listener.Addr().String(); address != p.address {
		p.address = address
	}
	pool := lease.Pool{Name: Name, Title: "MCPServer " + Name, Tokens: []string{Token}, Terms: p.opts.Terms}
	running := broker.New(lease.File{Token: operatorToken, Pools: []lease.Pool{pool}}, broker.Options{
		Log:    slog.New(slog.DiscardHandler),
		Timing: books.Timing{Surplus: 200 * time.Millisecond},
	})
	server := &http.Server{Handler: running, ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }() // It ends when it is closed.
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stopBroker = sync.OnceFunc(func() {
		_ = server.Close()
		running.Close()
	})
}

// StopBroker kills the broker.
func (p *Pool) StopBroker() {
	p.mu.Lock()
	stop := p.stopBroker
	p.mu.Unlock()
	stop()
}

// Pods names the pods that exist.
func (p *Pool) Pods() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Sorted(maps.Keys(p.pods))
}

// Server returns the server in a pod.
func (p *Pool) Server(pod string) *mcptest.Server {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.pods[pod].server
}

// GateURL returns that of a pod's gate.
func (p *Pool) GateURL(pod string) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.pods[pod].url
}

// Made counts the pods that were ever started.
func (p *Pool) Made() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.made
}

// Counts are the broker's latest.
func (p *Pool) Counts() lease.Counts {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.demand.Counts
}

// EndHolder tells the broker that a holder's pod, given as NAME/UID, has ended.
func (p *Pool) EndHolder(pod string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.gone = append(p.gone, pod)
}

// Delete stops a pod, and returns when nothing of it is left.
func (p *Pool) Delete(name string) {
	p.mu.Lock()
	deleted := p.pods[name]
	delete(p.pods, name)
	p.mu.Unlock()
	if deleted != nil {
		deleted.stop()
	}
}

// restock does nothing while the broker is away.
func (p *Pool) restock(ctx context.Context, broker lease.Peer) {
	demand, err := lease.Call[lease.PoolDemand](ctx, broker, http.MethodPut, lease.StockPath+Name, p.stock())
	if err != nil {
		return
	}
	p.keepCatalog(ctx, broker, demand)
	if demand.Catalog == "" && p.catalog != nil {
		return // As the operator does, it starts no pod to learn what it has just given back.
	}
	for _, name := range demand.Spent {
		p.Delete(name)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.demand = demand
	for len(p.pods) < demand.Wanted {
		p.made++
		name := fmt.Sprint("pod-", p.made)
		p.pods[name] = p.startPod(name)
	}
}

func (p *Pool) stock() lease.Stock {
	p.mu.Lock()
	defer p.mu.Unlock()
	stock := lease.Stock{Revision: revision, Warm: p.opts.Warm, Max: p.opts.Max, GoneHolders: p.gone}
	for name, running := range p.pods {
		stock.Pods = append(stock.Pods, lease.Pod{Name: name, Revision: revision, URL: running.url, Started: true, Ready: true})
	}
	return stock
}

func (p *Pool) keepCatalog(ctx context.Context, broker lease.Peer, demand lease.PoolDemand) {
	const path = lease.CatalogPath + Name
	switch {
	case demand.Catalog == "" && p.catalog != nil:
		_, _ = lease.Call[lease.Nothing](ctx, broker, http.MethodPut, path, p.catalog) // The next round tries again.
	case demand.Catalog != "" && p.catalog == nil:
		p.catalog, _ = lease.Call[*lease.Catalog](ctx, broker, http.MethodGet, path, lease.Nothing{})
	}
}
