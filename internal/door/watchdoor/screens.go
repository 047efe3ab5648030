package watchdoor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/saucer-mcp/saucer/internal/listener/problem"
	"github.com/saucer-mcp/saucer/internal/mcp/watch"
	"github.com/saucer-mcp/saucer/internal/router"
)

// maxParameterBytes is more than any name or tag has.
const maxParameterBytes = 512

// screenDoor has the routes that lead to a server.
type screenDoor struct {
	*door
	// screens are made at their first use, so that they cost nothing while nobody watches.
	screens func() *router.Screens
}

func (d *door) screenRoutes() map[string]http.Handler {
	s := screenDoor{door: d, screens: sync.OnceValue(d.router.NewScreens)}
	return map[string]http.Handler{
		"/v1/screens/{agent}/{namespace}":   only(http.MethodGet, s.screen),
		"/v1/takeovers/{agent}/{namespace}": only(http.MethodPost, s.takeOver),
		"/v1/takeovers/{id}":                only(http.MethodPost, s.input),
		"/v1/jobs/{agent}/{namespace}":      only(http.MethodGet, s.jobs),
	}
}

// sightIn reads a request's target, and the parameters that its route has besides. If it cannot, it answers.
func sightIn(w http.ResponseWriter, r *http.Request, besides ...string) (router.Sight, url.Values, bool) {
	// URL.Query would skip what does not decode, and so show another computer than was meant.
	query, err := url.ParseQuery(r.URL.RawQuery)
	known := append([]string{"root", "lease", "computer"}, besides...)
	for name, values := range query {
		if !slices.Contains(known, name) || len(values) > 1 || len(values[0]) > maxParameterBytes {
			err = fmt.Errorf("%.100q is unknown, repeated or too long", name)
		}
	}
	if err != nil {
		problem.Write(w, http.StatusBadRequest, fmt.Sprintf("the query takes each of %q at most once: %v", known, err))
		return router.Sight{}, nil, false
	}
	viewer := r.Header.Get(watch.ViewerHeader)
	if len(viewer) > maxParameterBytes {
		detail := fmt.Sprintf("%s takes at most %d bytes", watch.ViewerHeader, maxParameterBytes)
		problem.Write(w, http.StatusBadRequest, detail)
		return router.Sight{}, nil, false
	}
	return router.Sight{
		Agent: r.PathValue("agent"), Namespace: r.PathValue("namespace"), Viewer: viewer,
		Root: query.Get("root"), Lease: query.Get("lease"), Computer: query.Get("computer"),
	}, query, true
}

// refuseSight answers with an error of router.Screens.
func refuseSight(w http.ResponseWriter, err error) {
	status := http.StatusBadGateway
	switch refusal, worded := errors.AsType[*problem.Document](err); {
	case errors.Is(err, router.ErrForbidden):
		status = http.StatusForbidden
	case errors.Is(err, router.ErrNoComputer):
		status = http.StatusNotFound
	case worded:
		status = refusal.Status
	}
	problem.Write(w, status, err.Error())
}

// untilDrain returns the context of a request that no drain is to wait for.
func (d *door) untilDrain(r *http.Request) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(r.Context())
	stop := context.AfterFunc(d.opts.Accepting, func() { cancel(router.ErrClosed) })
	return ctx, func() {
		stop()
		cancel(nil)
	}
}

func (d screenDoor) screen(w http.ResponseWriter, r *http.Request) {
	sight, query, ok := sightIn(w, r, "after")
	if !ok {
		return
	}
	ctx, cancel := d.untilDrain(r)
	defer cancel()
	var cut error
	err := d.screens().Show(ctx, callerOf(r), sight, query.Get("after"), func(frame router.Frame) {
		cut = writeFrame(ctx, w, frame)
	})
	if cut != nil {
		panic(http.ErrAbortHandler) // The client is not to take the picture for whole.
	}
	if err != nil {
		refuseSight(w, err)
	}
}

func writeFrame(ctx context.Context, w http.ResponseWriter, frame router.Frame) error {
	private(w, frame.Type)
	w.Header().Set("ETag", frame.Tag)
	w.Header().Set(watch.PointerHeader, frame.Pointer)
	if frame.TakenBy != "" {
		w.Header().Set(watch.TakenByHeader, frame.TakenBy)
	}
	if frame.Picture == nil {
		w.WriteHeader(http.StatusNotModified)
		return nil
	}

	control, hurried := http.NewResponseController(w), make(chan struct{})
	_ = control.SetWriteDeadline(time.Now().Add(writePatience))
	stop := context.AfterFunc(ctx, func() {
		defer close(hurried)
		_ = control.SetWriteDeadline(time.Now())
	})
	_, err := io.Copy(w, frame.Picture)
	if !stop() {
		<-hurried
	}
	_ = control.SetWriteDeadline(time.Time{}) // The connection may carry another request.
	return err
}
