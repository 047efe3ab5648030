package console

import (
	"crypto/rand"
	"io"
	"net/http"
	"strings"

	"github.com/saucer-mcp/saucer/internal/door/httpdoor"
	"github.com/saucer-mcp/saucer/internal/door/watchdoor"
	"github.com/saucer-mcp/saucer/internal/listener/inprocess"
	"github.com/saucer-mcp/saucer/internal/listener/token"
	"github.com/saucer-mcp/saucer/internal/router"
	"github.com/saucer-mcp/saucer/internal/router/observe"
)

// InProcess returns a client of a router that runs in this process.
func InProcess(rt *router.Router) *httpdoor.ResumingClient { return Following(rt, nil) }

// Following is InProcess for a router that follows a file. fileProblem says why that is not in force.
func Following(rt *router.Router, fileProblem func() error) *httpdoor.ResumingClient {
	routes := watchdoor.Routes(rt, watchdoor.Options{FileProblem: fileProblem})
	secret := rand.Text()
	door := httpdoor.New(rt, httpdoor.Options{Tokens: token.Fixed(secret), FileProblem: fileProblem, Watch: routes})
	direct := &http.Client{Transport: inprocess.Transport{Handler: door}}
	return &httpdoor.ResumingClient{Client: httpdoor.Client{URL: "saucer://router", Token: secret, HTTP: direct}}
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
