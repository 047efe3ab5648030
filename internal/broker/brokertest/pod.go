package brokertest

import (
	"cmp"
	"context"
	"net"
	"os"
	"sync"
	"testing"

	"github.com/saucer-mcp/saucer/internal/gate"
	"github.com/saucer-mcp/saucer/internal/listener/token"
	"github.com/saucer-mcp/saucer/internal/mcp/mcptest"
)

type pod struct {
	url    string
	server *mcptest.Server
	stop   func()
}

// inPod makes a server end with its pod, and not with the test.
type inPod struct {
	testing.TB
	life context.Context
}

func (t inPod) Context() context.Context { return t.life }
func (inPod) Cleanup(func())             {}

// must is for the goroutine of the operator's stand-in, which cannot end the test.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (p *Pool) startPod(name string) *pod {
	tools := append([]mcptest.Tool{mcptest.Returning("hostname", mcptest.Text(name))}, p.opts.Tools...)
	ctx, cancel := context.WithCancel(context.Background())
	server := mcptest.Start(inPod{p.t, ctx}, mcptest.Sessions, tools...)
	listener := must(new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0"))
	url := "http://" + listener.Addr().String()
	upstream := must(gate.NewUpstream(cmp.Or(p.opts.Upstream, server.URL)))
	if p.opts.NewUpstream != nil {
		upstream = p.opts.NewUpstream(ctx, name)
	}
	opts := gate.Options{
		Upstream: upstream,
		Tokens:   token.Fixed(Token),
		StateDir: must(os.MkdirTemp("", "gate")),
		Leasing:  &gate.Leasing{Pool: Name, Pod: name, Revision: revision, URL: url, Broker: p.brokerURL()},
	}
	var running sync.WaitGroup
	running.Go(func() { _ = gate.Serve(ctx, listener, opts) }) // It fails where it cuts off a call, as it may.
	return &pod{url: url, server: server, stop: func() {
		cancel()
		running.Wait()
		server.Stop()
		_ = os.RemoveAll(opts.StateDir)
	}}
}
