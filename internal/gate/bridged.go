package gate

import (
	"context"
	"net"
	"sync"

	"github.com/saucer-mcp/saucer/internal/gate/bridge"
	"github.com/saucer-mcp/saucer/internal/listener/drain"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
)

// NewSSEUpstream returns the SSE server at http://LOOPBACK:PORT/PATH. All clients, and the probe,
// share one connection to it.
func NewSSEUpstream(address string) (*Upstream, error) {
	stream, err := neighbour(address)
	if err != nil {
		return nil, err
	}
	upstream := NewBridgedUpstream(bridge.Options{Server: mcpfile.Server{
		Type: mcpfile.SSE, URL: stream.String(), Headers: map[string]string{"Host": asLocalhost(stream)}, MaxConcurrency: maxIdleConns,
	}})
	upstream.listensAt(stream.Host)
	return upstream, nil
}

// NewBridgedUpstream returns a server behind a bridge in this process, which nothing else can reach.
func NewBridgedUpstream(opts bridge.Options) *Upstream {
	plan, cutOff := drain.After(context.Background(), 0)
	served, listener := bridge.New(plan, opts), &pipes{conns: make(chan net.Conn), closed: make(chan struct{})}
	var serving sync.WaitGroup
	// Only closing makes this listener fail.
	serving.Go(func() { _ = plan.Serve(listener, served) })

	upstream := ourUpstream(listener.dial)
	upstream.transport = transportOver(listener.dial) // A pipe has no buffer, and cannot be looked into.
	upstream.stop = func() {
		cutOff()
		serving.Wait()
		served.Close()
	}
	return upstream
}

// pipes is a listener without an address.
type pipes struct {
	conns   chan net.Conn
	closed  chan struct{}
	closing sync.Once
}

func (p *pipes) dial(context.Context) (net.Conn, error) {
	near, far := net.Pipe()
	select {
	case p.conns <- far:
		return near, nil
	case <-p.closed:
		return nil, net.ErrClosed
	}
}

func (p *pipes) Accept() (net.Conn, error) {
	select {
	case conn := <-p.conns:
		return conn, nil
	case <-p.closed:
		return nil, net.ErrClosed
	}
}

func (p *pipes) Close() error {
	p.closing.Do(func() { close(p.closed) })
	return nil
}

func (*pipes) Addr() net.Addr { return &net.UnixAddr{Net: "pipe"} }
