// Package short serves short HTTP/1.1 POSTs in their connection's goroutine, and leaves all else to net/http. That
// starts a goroutine and several timers for each request, to notice a hang-up, and their wake-ups are a large
// part of a small call. Here only a request that lasts is watched.
package short

import (
	"context"
	"errors"
	"net"
	"net/http"
	"sync"
	"time"
)

// acceptPause follows a failure that may pass, as when the process is out of descriptors.
const acceptPause = 50 * time.Millisecond

// Server stands before an http.Server, whose handler, contexts, log and timeouts for headers and idle connections it
// shares. From its first request that is not short, a connection is that server's.
type Server struct {
	general  *http.Server
	listener net.Listener
	rest     *handover

	mu      sync.Mutex
	conns   map[*conn]bool
	stopped bool
	serving sync.WaitGroup
}

// Before returns a server for a listener. general needs a Handler, an ErrorLog and both its contexts.
func Before(general *http.Server, listener net.Listener) *Server {
	return &Server{general: general, listener: listener, rest: newHandover(listener), conns: map[*conn]bool{}}
}

// Serve returns when the listener has failed or is closed.
func (s *Server) Serve() error {
	defer s.listener.Close()
	go func() { _ = s.general.Serve(s.rest) }() // It ends with Shutdown or Close.
	base := context.WithValue(s.general.BaseContext(s.listener), http.ServerContextKey, s.general)
	for {
		socket, err := s.listener.Accept()
		if err == nil {
			s.admit(base, socket)
			continue
		}
		if passing, ok := errors.AsType[net.Error](err); !ok || !passing.Temporary() { //nolint:staticcheck // It is for Accept.
			_ = s.rest.Close()
			return err
		}
		s.general.ErrorLog.Printf("cannot accept a connection: %v", err)
		time.Sleep(acceptPause)
	}
}

func (s *Server) admit(base context.Context, socket net.Conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopped {
		_ = socket.Close()
		return
	}
	c := &conn{server: s, socket: socket}
	s.conns[c] = true
	s.serving.Go(func() {
		c.serve(base)
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.conns, c)
	})
}

// Shutdown is http.Server's.
func (s *Server) Shutdown(ctx context.Context) error {
	s.stop((*conn).retire)
	ended := make(chan struct{})
	go func() {
		s.serving.Wait()
		close(ended)
	}()
	if err := s.general.Shutdown(ctx); err != nil {
		return err
	}
	select {
	case <-ended:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Close is http.Server's.
func (s *Server) Close() error {
	s.stop((*conn).cut)
	return s.general.Close()
}

func (s *Server) stop(end func(*conn)) {
	_ = s.listener.Close()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopped = true
	for c := range s.conns {
		end(c)
	}
}
