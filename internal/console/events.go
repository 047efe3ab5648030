package console

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/saucer-mcp/saucer/internal/door/httpdoor"
	"github.com/saucer-mcp/saucer/internal/mcp/frame"
)

// The states of a source.
const (
	connecting   = "connecting"
	live         = "live"
	disconnected = "disconnected"
	forbidden    = "forbidden"
	tooOld       = "too_old"
)

// The events that are the console's own.
const sourcesEvent, clusterEvent = "sources", "cluster"

type sourceStatus struct {
	ID      string `json:"id"`
	Profile string `json:"profile"`
	Pod     string `json:"pod"`
	State   string `json:"state"`
	Error   string `json:"error"`
}

type sourceList struct {
	Sources []sourceStatus `json:"sources"`
	Notes   []string       `json:"notes"`
}

// feed is what one page is told of all sources. Each page has streams of its own, so each gets the history from the
// routers, a slow one holds up no other, and nothing is open without one.
type feed struct {
	server  *server
	page    *socket
	streams sync.WaitGroup

	mu        sync.Mutex
	followers []*follower
	notes     []string
	sent      sourceList
}

// follower is the stream of one source. The feed's lock guards its status.
type follower struct {
	status sourceStatus
	stop   context.CancelFunc
}

func (s *server) events(ctx context.Context, page *socket) {
	f := &feed{server: s, page: page}
	defer f.streams.Wait()
	var sent *Cluster
	for {
		sources, notes := s.sources.list(ctx, s.pace.refresh/2)
		cluster, err := s.lookAtCluster(ctx)
		if ctx.Err() != nil {
			return
		}
		if err != nil && !slices.Contains(notes, err.Error()) {
			notes = slices.Concat(notes, []string{err.Error()})
		}
		f.update(ctx, sources, notes)
		if cluster != nil && !reflect.DeepEqual(cluster, sent) {
			sent = cluster
			page.send(message{Event: clusterEvent, Data: cluster})
		}
		if !rest(ctx, s.pace.refresh) {
			return
		}
	}
}

func (s *server) lookAtCluster(ctx context.Context) (*Cluster, error) {
	if s.cluster == nil {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, findPatience)
	defer cancel()
	cluster, err := s.cluster(ctx)
	if err != nil {
		return nil, err
	}
	return &cluster, nil
}

// update follows the sources that are new, and lets go of those that are gone.
func (f *feed) update(ctx context.Context, sources []Source, notes []string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	gone := map[string]*follower{}
	for _, known := range f.followers {
		gone[known.status.ID] = known
	}
	f.followers, f.notes = nil, notes
	for _, source := range sources {
		one := gone[source.ID]
		delete(gone, source.ID)
		if one == nil {
			ctx, stop := context.WithCancel(ctx)
			one = &follower{status: sourceStatus{ID: source.ID, State: connecting}, stop: stop}
			f.streams.Go(func() { f.keepFollowing(ctx, source.ID, one) })
		}
		one.status.Profile, one.status.Pod = source.Profile, source.Pod
		f.followers = append(f.followers, one)
	}
	for _, one := range gone {
		one.stop()
	}
	f.publish()
}

// publish sends the list if it has changed. Its caller has the lock.
func (f *feed) publish() {
	list := sourceList{Sources: []sourceStatus{}, Notes: append([]string{}, f.notes...)}
	for _, one := range f.followers {
		list.Sources = append(list.Sources, one.status)
	}
	if !reflect.DeepEqual(list, f.sent) {
		f.sent = list
		f.page.send(message{Event: sourcesEvent, Data: list})
	}
}

func (f *feed) setState(one *follower, state, why string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	one.status.State, one.status.Error = state, why
	f.publish()
}

func (f *feed) keepFollowing(ctx context.Context, id string, one *follower) {
	pace := f.server.pace
	for pause := pace.firstRetry; ; pause = min(2*pause, pace.lastRetry) {
		var since time.Time
		source, err := f.server.sources.get(ctx, id)
		if err == nil {
			request := httpdoor.Passage{Method: http.MethodGet, Route: "/v1/activity"}
			err = follow(ctx, source, request, func(event frame.Event) {
				if since.IsZero() {
					since = time.Now()
					f.setState(one, live, "")
				}
				if event.Name != sourcesEvent && event.Name != clusterEvent {
					f.page.send(message{Source: id, Event: event.Name, Data: json.RawMessage(event.Data)})
				}
			})
		}
		if ctx.Err() != nil {
			return
		}
		state, why := diagnose(err)
		f.setState(one, state, why)
		// A stream that always breaks off at once is no recovery.
		if !since.IsZero() && time.Since(since) > pace.lastRetry {
			pause = pace.firstRetry
		}
		if !rest(ctx, pause) {
			return
		}
	}
}

// diagnose tells a router that is down from one that refuses, or has no such route.
func diagnose(err error) (state, why string) {
	switch status := statusOf(err); {
	case errors.Is(err, errTokenRefused), status == http.StatusForbidden:
		return forbidden, err.Error()
	case status == http.StatusNotFound:
		return tooOld, "this router has no /v1/activity: upgrade it, or check the URL"
	}
	return disconnected, err.Error()
}
