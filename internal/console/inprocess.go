package console

import (
	"cmp"
	"crypto/rand"
	"io"
	"net/http"
	"os"
	"os/user"
	"strings"

	"github.com/saucer-mcp/saucer/internal/door/httpdoor"
	"github.com/saucer-mcp/saucer/internal/door/watchdoor"
	"github.com/saucer-mcp/saucer/internal/listener/inprocess"
	"github.com/saucer-mcp/saucer/internal/listener/token"
	"github.com/saucer-mcp/saucer/internal/router"
	"github.com/saucer-mcp/saucer/internal/router/observe"
	"github.com/saucer-mcp/saucer/internal/router/policy"
)

// InProcess returns a client of a router that runs in this process. The person who watches is the system's user.
func InProcess(rt *router.Router) *httpdoor.ResumingClient { return Following(rt, nil) }

// Following is InProcess for a router that follows a file. fileProblem says why that is not in force.
func Following(rt *router.Router, fileProblem func() error) *httpdoor.ResumingClient {
	person := policy.Identity{Name: systemUser()}
	routes := watchdoor.Routes(rt, watchdoor.Options{FileProblem: fileProblem})
	for pattern, handler := range routes {
		routes[pattern] = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			handler.ServeHTTP(w, r.WithContext(policy.WithIdentity(r.Context(), person)))
		})
	}
	secret := rand.Text()
	door := httpdoor.New(rt, httpdoor.Options{Tokens: token.Fixed(secret), FileProblem: fileProblem, Watch: routes})
	direct := &http.Client{Transport: inprocess.Transport{Handler: door}}
	return &httpdoor.ResumingClient{Client: httpdoor.Client{URL: "saucer://router", Token: secret, HTTP: direct}}
}

func systemUser() string {
	if current, err := user.Current(); err == nil && current.Username != "" {
		return current.Username
	}
	return cmp.Or(os.Getenv("USER"), "the console's user")
}

// Audit is the router.Observer of a router in this process. It writes the lines of takeovers, and none for the
// page's own listing of tools, which would bury the link.
type Audit struct{ *observe.Observer }

// NewAudit returns an Audit, which its caller closes.
func NewAudit(lines io.Writer) Audit { return Audit{observe.New(lines)} }

// Started implements router.Observer.
func (a Audit) Started(record *router.Record) (router.Trace, router.Recorder) {
	if strings.HasPrefix(string(record.Method), "takeover") {
		return a.Observer.Started(record)
	}
	return router.Trace{}, unrecorded{}
}

type unrecorded struct{}

func (unrecorded) Record(*router.Record) {}
