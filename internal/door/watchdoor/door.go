// Package watchdoor is the router's door for a person who watches: its activity, screens, takeovers and jobs.
package watchdoor

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"

	"github.com/saucer-mcp/saucer/internal/listener/problem"
	"github.com/saucer-mcp/saucer/internal/router"
)

// Options configure the door. The zero value of each is a good default.
type Options struct {
	// Accepting, if set, ends every stream when it ends, so that no drain waits for one.
	Accepting context.Context
	// FileProblem, if set, says why the file on disk is not the one in force.
	FileProblem func() error
	// Profile is the name of the router's ComputerProfile, if it has one.
	Profile string
}

type door struct {
	router *router.Router
	opts   Options
}

// Routes returns every route by its pattern, for httpdoor to guard. docs/reference/openapi.yaml describes each.
func Routes(rt *router.Router, opts Options) map[string]http.Handler {
	if opts.Accepting == nil {
		opts.Accepting = context.Background()
	}
	d := &door{router: rt, opts: opts}
	routes := map[string]http.Handler{}
	maps.Copy(routes, d.activityRoutes())
	maps.Copy(routes, d.screenRoutes())
	return routes
}

// Handler serves the routes without a check of tokens, for a client in the router's process.
func Handler(rt *router.Router, opts Options) http.Handler {
	mux := http.NewServeMux()
	for pattern, handler := range Routes(rt, opts) {
		mux.Handle(pattern, handler)
	}
	return mux
}

func callerOf(r *http.Request) router.Caller { return router.CallerOf(router.HTTPDoor, r) }

// only refuses other methods itself, because the mux would not answer with a problem document.
func only(method string, handle http.HandlerFunc) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != method {
			w.Header().Set("Allow", method)
			problem.Write(w, http.StatusMethodNotAllowed, fmt.Sprintf("%.200s takes %s", r.URL.Path, method))
			return
		}
		handle(w, r)
	})
}

// private starts a reply that nothing may keep, or take for another type.
func private(w http.ResponseWriter, contentType string) {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
}

func writeJSON(w http.ResponseWriter, reply any) {
	private(w, "application/json")
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(reply) // A failed write means that the caller has left.
}
