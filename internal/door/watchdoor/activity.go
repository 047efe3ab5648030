package watchdoor

import (
	"context"
	"net/http"
	"reflect"
	"sync"
	"time"

	"github.com/saucer-mcp/saucer/internal/idle"
	"github.com/saucer-mcp/saucer/internal/router"
	"github.com/saucer-mcp/saucer/internal/router/activity"
	"github.com/saucer-mcp/saucer/internal/version"
)

const (
	// gather is the least time between two readings of the history, which bounds what a stream costs a busy router.
	gather = 40 * time.Millisecond
	// An overview is made after each burst of the router's changes, and for those that it is not told of.
	overviewBurst, overviewEvery = 200 * time.Millisecond, 2 * time.Second
)

func (d *door) activityRoutes() map[string]http.Handler {
	return map[string]http.Handler{
		"/v1/activity":                 only(http.MethodGet, d.activity),
		"/v1/activity/batch":           only(http.MethodPost, d.batch),
		"/v1/activity/{id}":            only(http.MethodGet, d.contents),
		"/v1/activity/{id}/images/{n}": only(http.MethodGet, d.picture),
		"/v1/recordings":               only(http.MethodPost, d.record),
	}
}

type overview struct {
	Version   string `json:"version"`
	FileError string `json:"file_error,omitempty"`
	Profile   string `json:"profile,omitempty"`
	router.Overview
}

// feed is one stream of GET /v1/activity.
type feed struct {
	*stream
	door   *door
	caller router.Caller
	viewer activity.Viewer
	// approvals are the ids in the last event of that kind, or nil before the first.
	approvals []string
}

// activity ends when the caller gains or loses the right to watch, so that its next stream starts with what it may see.
func (d *door) activity(w http.ResponseWriter, r *http.Request) {
	var surveying sync.WaitGroup
	defer surveying.Wait()
	s, end := d.openStream(w, r)
	defer end()
	f := &feed{stream: s, door: d, caller: callerOf(r), viewer: d.router.ViewerOf(callerOf(r))}
	s.flush()
	overviews := make(chan overview)
	surveying.Go(func() { d.survey(s.ctx, f.caller, overviews) })
	select {
	case first := <-overviews:
		f.add("overview", first)
	case <-s.ctx.Done():
		return
	}

	commands := d.router.Activity().Follow(f.viewer)
	defer commands.Close()
	asked := d.desk().Changed()
	f.addCommands(commands)
	f.addApprovals()
	if s.ctx.Err() == nil {
		f.send("synced", struct{}{})
	}
	alive := time.NewTicker(keepAlive)
	defer alive.Stop()
	for changed := d.router.Changed(); f.stands(); f.flush() {
		select {
		case <-s.ctx.Done():
		case <-changed:
			changed = d.router.Changed()
		case <-alive.C:
			f.comment()
		case next := <-overviews:
			f.add("overview", next)
		case <-asked:
			asked = d.desk().Changed()
			f.addApprovals()
		case <-commands.News():
			f.addCommands(commands)
			f.flush()
			_ = idle.Sleep(s.ctx, gather) // The loop ends with the stream.
		}
	}
}

// stands reports whether the stream goes on, and ends one whose caller's right has changed.
func (f *feed) stands() bool {
	if f.door.router.RightsOf(f.caller).WatchAll != f.viewer.All {
		f.end()
	}
	return f.ctx.Err() == nil
}

func (f *feed) addCommands(from *activity.Reader) {
	changed, missed := from.Read()
	if missed > 0 && f.stands() {
		f.add("missed", map[string]int{"count": missed})
	}
	for _, command := range changed {
		if !f.stands() {
			return
		}
		f.add("command", command)
	}
}

// survey yields each overview that differs from the last. It runs beside the stream, since a broker may be slow.
func (d *door) survey(ctx context.Context, caller router.Caller, overviews chan<- overview) {
	var last overview
	for {
		changed := d.router.Changed()
		next := overview{Version: version.String(), Profile: d.opts.Profile, Overview: d.router.OverviewFor(ctx, caller)}
		next.FileError = router.FileErrorFor(caller, d.opts.FileProblem)
		if ctx.Err() == nil && !reflect.DeepEqual(next, last) {
			select {
			case overviews <- next:
			case <-ctx.Done():
			}
		}
		last = next
		select {
		case <-changed:
		case <-time.After(overviewEvery - overviewBurst):
		case <-ctx.Done():
		}
		if idle.Sleep(ctx, overviewBurst) != nil {
			return
		}
	}
}
