package upstream

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"

	"github.com/mark3labs/mcp-go/server"

	"github.com/saucer-mcp/saucer/internal/mcp/client"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
)

var errHandshakeTimeout = fmt.Errorf("it did not finish the MCP handshake within %s", handshakeTimeout)

// WhyUnavailable says why an entry will never be tried, or returns nil.
func WhyUnavailable(def mcpfile.Server, locals Locals) error {
	switch {
	case def.Unavailable != "":
		return errors.New(def.Unavailable)
	case def.Type == mcpfile.Local:
		return locals.Check(def.Namespace)
	}
	return nil
}

func (s *Server) dial(ctx context.Context) (*client.Conn, error) {
	opts := client.Options{
		Credentials: s.credentials,
		Instance:    rand.Text(),
		Budget:      s.opts.Budget,
		Unrelated:   announcements{server: s},
		Interrupted: s.interrupt,
		Log:         s.opts.Log,
		Direct:      s.opts.Direct,
	}
	if s.opts.Leased {
		opts.HeardRun = s.continuity.hearRun
	}
	if s.def.Type != mcpfile.Local {
		return client.Dial(ctx, s.def, opts)
	}
	instance := Instance{StartArgs: slices.Clone(s.def.StartArgs), ProcessName: s.opts.ProcessName, Reset: s.def.Reset}
	return client.Local(func(life context.Context) (*server.MCPServer, error) {
		return s.opts.Locals[s.def.Namespace](life, instance)
	}, opts)
}

// connect opens a connection. ctx bounds only the opening.
func (s *Server) connect(ctx context.Context) (*client.Conn, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, max(handshakeTimeout, s.def.ConnectTimeout), errHandshakeTimeout)
	defer cancel()
	if lister := s.opts.After; lister != nil {
		lister.AwaitTried(ctx)
		if err := lister.AwaitReady(ctx, 2*urgentRetry); err != nil && !errors.Is(err, ErrRetired) {
			return nil, cmp.Or(lister.State().Err, err)
		}
		select {
		case <-lister.left:
		case <-ctx.Done():
		}
	}
	conn, err := s.dial(ctx)
	if err == nil {
		err = conn.Handshake(ctx, client.Offer{Capabilities: s.opts.Capabilities})
	}
	switch {
	case err != nil && ctx.Err() != nil:
		return nil, client.Ended(ctx)
	case err != nil:
		return nil, err
	}
	if !s.opts.ListOnly {
		s.workers.Go(func() { s.keepSubscribed(conn) })
	}
	return conn, nil
}
