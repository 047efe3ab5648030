package upstream

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/saucer-mcp/saucer/internal/idle"
	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
)

// A stateless server gets one subscriptions/listen for everything, since some keep only a client's latest filter.
// To change it, the follower opens the next before it closes the last, so that no update falls between them.

// stream is a subscriptions/listen under way. A nil one is never done.
type stream struct {
	asked  map[string]bool
	cancel context.CancelFunc
	// err is set when ended is closed.
	ended chan struct{}
	err   error
}

func (s *stream) done() <-chan struct{} {
	if s == nil {
		return nil
	}
	return s.ended
}

func (s *stream) close() {
	if s != nil {
		s.cancel()
		<-s.ended
	}
}

// alignStream is alignSession for a stateless server.
func (f *follower) alignStream(wanted map[string]bool) (failed map[string]error, heard bool) {
	failed = map[string]error{}
	err := f.listen(wanted)
	if declined(err) && !errors.Is(err, errNoSubscriptions) && len(wanted) > 0 {
		// One URI may have spoilt the request for all.
		agreed := maps.Clone(f.held)
		maps.DeleteFunc(agreed, func(uri string, held bool) bool { return !held || !wanted[uri] })
		err = f.listen(agreed)
		for uri := range wanted {
			if err != nil || agreed[uri] {
				continue
			}
			agreed[uri] = true
			if failed[uri] = f.listen(agreed); failed[uri] != nil {
				delete(agreed, uri)
			}
		}
	}
	for uri := range wanted {
		if f.held[uri] {
			delete(failed, uri)
		} else {
			failed[uri] = cmp.Or(failed[uri], err, error(errNoSubscriptions))
		}
	}
	return failed, err == nil
}

// listen replaces the stream by one for these URIs. After an error the last one goes on.
func (f *follower) listen(uris map[string]bool) error {
	if f.stream != nil && maps.Equal(f.stream.asked, uris) {
		return nil
	}
	filter := f.filter(uris)
	if filter == nil {
		f.replace(nil, nil)
		return nil
	}
	ctx, cancel := context.WithCancel(f.conn.Context())
	next := &stream{asked: maps.Clone(uris), cancel: cancel, ended: make(chan struct{})}
	acknowledged := make(chan json.RawMessage, 1)
	ex := f.conn.OwnExchange(mcp.MethodSubscriptionsListen, rawjson.Object{{Key: "notifications", Value: filter.JSON()}})
	ex.Handler = announcements{f.server, acknowledged}
	f.server.workers.Go(func() {
		defer close(next.ended)
		_, next.err = f.conn.Do(ctx, ex)
	})

	select {
	case agreed := <-acknowledged:
		f.replace(next, agreed)
		return nil
	case <-next.ended:
		cancel()
		return cmp.Or(f.weigh(next.err), error(errNoSubscriptions))
	case <-time.After(subscribeTimeout):
	}
	if len(uris) == 0 {
		f.replace(next, nil) // It may announce its lists all the same.
		return nil
	}
	next.close()
	return errSubscribeTimeout
}

func (f *follower) replace(next *stream, agreed json.RawMessage) {
	if f.stream == nil && next != nil && !f.server.opts.CallsOnly {
		// The tools may have changed between the last listing and the start of the stream.
		idle.Wake(f.server.stale)
	}
	if f.stream != nil && closed(f.stream.ended) && next != nil && f.stream.err != nil {
		f.lapse()
	}
	f.stream.close()
	f.stream = next
	clear(f.held)
	for uri := range rawjson.Items(rawjson.ParseObject(agreed).Get("resourceSubscriptions")) {
		f.held[rawjson.View(uri).Str] = true
	}
}

// filter is nil where there is nothing to listen for.
func (f *follower) filter(uris map[string]bool) rawjson.Object {
	var filter rawjson.Object
	declared := rawjson.View(f.conn.Hello().Capabilities)
	for _, list := range []string{"tools", "resources", "prompts"} {
		if declared.Get(list+".listChanged").Bool() && (list != "tools" || !f.server.opts.CallsOnly) {
			filter = filter.With(list+"ListChanged", json.RawMessage("true"))
		}
	}
	if len(uris) > 0 {
		list, _ := json.Marshal(slices.Sorted(maps.Keys(uris))) // Strings always encode.
		filter = filter.With("resourceSubscriptions", list)
	}
	return filter
}
