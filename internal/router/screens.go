package router

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/saucer-mcp/saucer/internal/idle"
	"github.com/saucer-mcp/saucer/internal/mcp/client"
	"github.com/saucer-mcp/saucer/internal/mcp/lease"
	"github.com/saucer-mcp/saucer/internal/mcp/watch"
	"github.com/saucer-mcp/saucer/internal/router/approvals"
	"github.com/saucer-mcp/saucer/internal/router/leases"
)

// The methods in the records of what a person does. Only a takeover has a duration.
const (
	// MethodWatch is the start of a look at another caller's computer.
	MethodWatch mcp.MCPMethod = "watch"
	// MethodTakeoverStart is the only trace of a takeover whose router is killed.
	MethodTakeoverStart mcp.MCPMethod = "takeover/start"
	// MethodTakeover is a whole takeover.
	MethodTakeover mcp.MCPMethod = "takeover"
)

const (
	// lookTimeout leaves a slow phone the time for a picture.
	lookTimeout = 20 * time.Second
	// watchingGap is the pause after which a caller counts as starting to watch again.
	watchingGap = time.Minute
	maxWatchers = 4096
)

// Screens is how people see a router's computers, and take them over. It lasts as long as its router.
// Its errors wrap ErrForbidden or ErrNoComputer, or are a *problem.Document.
type Screens struct {
	router *Router
	// secret is a part of the Viewer of a caller who has given none.
	secret string
	links  *idle.Table[linkKey, link]
	// watchers are those who have lately looked at another caller's computer.
	watchers *idle.Table[watcher, struct{}]

	mu        sync.Mutex
	takeovers map[string]*Takeover
}

type watcher struct {
	caller, owner, lease string
	server               *server
	holder               lease.Holder
	what                 watch.What
}

// NewScreens returns the Screens for one door.
func (r *Router) NewScreens() *Screens {
	s := &Screens{router: r, secret: rand.Text(), links: newLinks(), takeovers: map[string]*Takeover{}}
	s.watchers = idle.New(idle.Options[watcher, struct{}]{Max: maxWatchers, Timeout: watchingGap})
	r.work(func() {
		<-r.life.Done()
		s.links.RemoveFunc(func(linkKey, link) bool { return true })
		s.watchers.RemoveFunc(func(watcher, struct{}) bool { return true })
	})
	return s
}

// work starts what Close waits for, and reports false once it is too late for that.
func (r *Router) work(run func()) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.life.Err() != nil {
		return false
	}
	r.workers.Go(run)
	return true
}

// Frame is a screen at one moment.
type Frame struct {
	// Picture is nil for a screen that has not changed. Type is its media type.
	Picture   io.Reader
	Type, Tag string
	// TakenBy is percent-escaped, and Pointer is watch.Mouse, watch.Touch or "none".
	TakenBy, Pointer string
}

// Show gives a frame to show. With the tag of an earlier one, it waits a moment for the screen to change.
func (s *Screens) Show(ctx context.Context, caller Caller, asked Sight, after string, show func(Frame)) error {
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	at, err := s.router.sightOf(ctx, caller, asked, watch.Screen)
	if err != nil {
		return err
	}
	request := client.WatchRequest{What: watch.Screen, Params: url.Values{"viewer": {s.viewerOf(caller, asked)}}}
	if at.rights.WatchAll || s.router.awaitsAnswerOf(caller, at.computer) {
		request.Params.Set("granted", "true")
	}
	if after != "" {
		request.Params.Set("after", after)
	}
	return s.look(ctx, caller, at, watch.Screen, func(conn *client.Conn) error {
		resp, err := conn.Watch(ctx, request)
		if err != nil {
			return err
		}
		defer resp.Body.Close()
		frame := Frame{
			Tag: resp.Header.Get("ETag"), TakenBy: resp.Header.Get(watch.TakenByHeader),
			Pointer: cmp.Or(resp.Header.Get(watch.PointerHeader), "none"),
		}
		if resp.StatusCode == http.StatusOK {
			frame.Picture, frame.Type = resp.Body, resp.Header.Get("Content-Type")
		}
		show(frame)
		return nil
	})
}

// viewerOf returns the secret by which a server knows the one who has taken its screen over.
func (s *Screens) viewerOf(caller Caller, asked Sight) string {
	return cmp.Or(asked.Viewer, s.secret+caller.Owner())
}

// awaitsAnswerOf reports whether a command of a computer waits that the caller may approve, and so must see.
func (r *Router) awaitsAnswerOf(caller Caller, id Computer) bool {
	desk := r.Approvals()
	if desk == nil {
		return false
	}
	agent, root := r.table.Load().namesOf(id)
	return slices.ContainsFunc(desk.List(caller.Identity), func(a approvals.Approval) bool {
		return a.MayAnswer && a.Agent == agent && a.Root == root
	})
}

// look runs a request that changes nothing.
func (s *Screens) look(
	ctx context.Context, caller Caller, at sight, what watch.What, ask func(*client.Conn) error,
) error {
	for tries := 1; ; tries++ {
		way, err := s.linkTo(ctx, at)
		if err != nil {
			return err
		}
		s.noteWatching(caller, at, way, what)
		err = s.router.diagnose(ctx, at, way, ask(way.conn))
		way.release()
		// The holder may have a newer lease than that of a link which was kept.
		if tries > 1 || !errors.Is(err, leases.ErrNoPod) {
			return at.explain(err)
		}
	}
}

// noteWatching puts it on record when a caller starts to see what is another's.
func (s *Screens) noteWatching(caller Caller, at sight, way link, what watch.What) {
	if !at.foreign {
		return
	}
	key := watcher{caller.Owner(), at.computer.Owner, way.lease, at.shared, at.holder, what}
	known := true
	entry, err := s.watchers.Open(key, func() (struct{}, error) {
		known = false
		return struct{}{}, nil
	})
	if err == nil {
		entry.Release()
	}
	if err != nil || !known {
		s.router.recordUnsent(at.request(caller, MethodWatch), at.outcome())
	}
}

// request is what the record of something that a person does is made from.
func (s sight) request(caller Caller, method mcp.MCPMethod) Request {
	// The record has no other place for whose computer it is.
	var whose string
	if s.isLeased() {
		whose = s.holder.Name
	} else if s.computer.Owner != caller.Owner() {
		whose = "@" + s.computer.Owner
	}
	command := Command{ToolName: strings.TrimSpace(whose + " " + s.holder.Computer), Namespace: s.Namespace}
	return Request{Caller: caller, Computer: s.computer, Method: method, Command: command}
}

func (s sight) outcome() Outcome {
	return Outcome{Result: Result{Status: Success}, target: target{attached: s.attached}}
}
