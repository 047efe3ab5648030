package console

import (
	"cmp"
	"context"
	"crypto/rand"
	"embed"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/saucer-mcp/saucer/internal/listener/problem"
	"github.com/saucer-mcp/saucer/internal/mcp/watch"
)

//go:embed page
var pageFiles embed.FS

const (
	pagePolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob: data:; " +
		"connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; " +
		"require-trusted-types-for 'script'"
	// inertPolicy is for all but the page's own files: opened by itself, a reply runs nothing and has no origin.
	inertPolicy = "default-src 'none'; frame-ancestors 'none'; sandbox"
)

var errStopped = errors.New("the console has stopped")

// pace is how long the console waits for things.
type pace struct {
	// refresh is the time between two looks for sources.
	refresh time.Duration
	// firstRetry and lastRetry bound the pause before a router is tried again.
	firstRetry, lastRetry time.Duration
	// ping is the time between two pings. A page that has control must answer within inControl, and any other
	// within watching.
	ping, inControl, watching time.Duration
}

type server struct {
	access  access
	sources directory
	cluster func(context.Context) (Cluster, error)
	pace    pace
	// viewer has the secret that shows this console's pages a screen that one of them has taken over.
	viewer http.Header
	// busy is held for reading by each request, since an http.Server does not wait for WebSockets.
	busy sync.RWMutex
}

func newServer(opts Options) *server {
	return &server{
		access:  access{session: rand.Text()},
		sources: directory{find: opts.Sources},
		cluster: opts.Cluster,
		viewer:  http.Header{watch.ViewerHeader: {rand.Text()}},
		pace: pace{
			refresh: 3 * time.Second, firstRetry: 100 * time.Millisecond, lastRetry: 3 * time.Second,
			ping: 2 * time.Second, inControl: 8 * time.Second, watching: time.Minute,
		},
	}
}

// serve returns when ctx has ended, and every takeover with it.
func (s *server) serve(ctx context.Context, listener net.Listener) error {
	requests, stop := context.WithCancelCause(context.WithoutCancel(ctx))
	web := &http.Server{
		Handler:           s,
		ReadHeaderTimeout: 10 * time.Second,
		BaseContext:       func(net.Listener) context.Context { return requests },
		ErrorLog:          slog.NewLogLogger(slog.Default().Handler(), slog.LevelWarn),
	}
	defer context.AfterFunc(ctx, func() { _ = web.Close() })()
	err := web.Serve(listener)
	stop(errStopped)
	_ = web.Close()
	s.busy.Lock() // For good.
	if errors.Is(err, http.ErrServerClosed) {
		return nil
	}
	return fmt.Errorf("serve the console: %w", err)
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", inertPolicy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("X-Frame-Options", "DENY")
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("Cross-Origin-Opener-Policy", "same-origin")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Cache-Control", "no-store")
	if why := foreign(r); why != "" {
		problem.Write(w, http.StatusForbidden, why)
		return
	}
	if !s.busy.TryRLock() {
		problem.Write(w, http.StatusServiceUnavailable, errStopped.Error())
		return
	}
	defer s.busy.RUnlock()

	// A mux would redirect a path with dot segments, where this refuses it.
	switch route := r.Method + " " + r.URL.Path; {
	case strings.HasPrefix(r.URL.Path, "/r/"):
		if s.access.admit(w, r) {
			s.relay(w, r)
		}
	case route == "POST /session":
		s.access.trade(w, r)
	case route == "GET /session":
		if s.access.admit(w, r) {
			w.WriteHeader(http.StatusNoContent)
		}
	case route == "GET /ws/events":
		s.accept(w, r, s.pace.watching, s.events)
	case route == "GET /ws/takeover":
		s.accept(w, r, s.pace.inControl, s.takeOver)
	case route == "GET /ws/record":
		s.accept(w, r, s.pace.watching, s.record)
	default:
		serveFile(w, r)
	}
}

func serveFile(w http.ResponseWriter, r *http.Request) {
	name := cmp.Or(strings.TrimPrefix(r.URL.Path, "/"), "index.html")
	content, err := pageFiles.ReadFile("page/" + name)
	kind := fileType(name)
	if err != nil || kind == "" || r.Method != http.MethodGet && r.Method != http.MethodHead {
		problem.Write(w, http.StatusNotFound, "the console has no such page: open the link that it printed")
		return
	}
	w.Header().Set("Content-Security-Policy", pagePolicy)
	w.Header().Set("Content-Type", kind)
	_, _ = w.Write(content)
}

// fileType does not ask the system, whose table may call a script plain text.
func fileType(name string) string {
	switch path.Ext(name) {
	case ".html":
		return "text/html; charset=utf-8"
	case ".css":
		return "text/css; charset=utf-8"
	case ".js":
		return "text/javascript; charset=utf-8"
	case ".svg":
		return "image/svg+xml"
	}
	return ""
}
