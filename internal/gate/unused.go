package gate

import (
	"errors"
	"net/http"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/saucer-mcp/saucer/internal/mcp/lease"
)

// A pod's lists of resources and prompts may name what its holder has made. So the server's token, with which the
// broker learns them, gets them only from a pod that no holder has used.

var errUsed = errors.New("the pod's holder came while the server was listing")

// showsContentTo reports whether a request with the server's token is for such a list, and may have it.
func (l *leased) showsContentTo(r *http.Request) bool {
	who := callerOf(r)
	if who.lease != "" || who.ticketed || l.opts.Leasing.Reusable || r.Method != http.MethodPost {
		return false
	}
	if isTransfer(r) || isWatch(r) {
		return false
	}
	_, lists := lease.ContentListedBy(mcp.MCPMethod(methodOf(r)))
	return lists && l.isUnused()
}

// isUnused is also true for the pod of a server that sleeps, which is all its callers' alike.
func (l *leased) isUnused() bool {
	report := l.Report()
	if report.Claim == nil {
		return report.State == lease.Free || report.State == lease.Unready
	}
	return report.State == lease.Held && (!report.Used || report.Claim.Terms.Shared)
}

// whileUnused cuts a response off once a holder has come, since its request may have been sent slowly.
type whileUnused struct {
	http.ResponseWriter
	gate *leased
}

func (w whileUnused) Write(p []byte) (int, error) {
	if !w.gate.isUnused() {
		return 0, errUsed
	}
	return w.ResponseWriter.Write(p)
}

// Unwrap is for http.ResponseController.
func (w whileUnused) Unwrap() http.ResponseWriter { return w.ResponseWriter }
