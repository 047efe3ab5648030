package gate

import (
	"errors"
	"net/http"

	"github.com/saucer-mcp/saucer/internal/listener/problem"
	"github.com/saucer-mcp/saucer/internal/mcp/lease"
	"github.com/saucer-mcp/saucer/internal/mcp/watch"
)

var errChangedHands = errors.New("the device is leased or being tidied, and shows itself only to its holder: " +
	"watch it through its lease")

// isWatch recognises a request for a person. Its body is no message, whatever it looks like.
func isWatch(r *http.Request) bool { return r.Header[watch.Header] != nil }

// glancesAtDevice recognises a look at a farm's device with the server's token. That is no use of the device,
// so it neither keeps it from a holder nor has it tidied.
func (l *leased) glancesAtDevice(r *http.Request) bool {
	looks := isWatch(r) && r.Method == http.MethodGet && !isTransfer(r)
	return looks && l.opts.Leasing.Reusable && callerOf(r).lease == ""
}

// glance shows a device that is between leases.
func (l *leased) glance(w http.ResponseWriter, r *http.Request, next http.Handler) {
	before := l.Report()
	if before.State != lease.Free && before.State != lease.Unready {
		refuse(w, r, errChangedHands.Error())
		return
	}
	next.ServeHTTP(&whileFree{ResponseWriter: w, gate: l, sequence: before.Sequence}, r)
}

// whileFree withholds an answer if a holder may have come while its request waited for news.
type whileFree struct {
	http.ResponseWriter
	gate     *leased
	sequence int64
	withheld bool
}

func (w *whileFree) WriteHeader(status int) {
	w.withheld = w.gate.Report().Sequence != w.sequence
	if !w.withheld {
		w.ResponseWriter.WriteHeader(status)
		return
	}
	clear(w.Header())
	w.Header().Set(UndeliveredHeader, "true")
	problem.Write(w.ResponseWriter, http.StatusServiceUnavailable, errChangedHands.Error())
}

func (w *whileFree) Write(p []byte) (int, error) {
	if w.withheld {
		return len(p), nil
	}
	return w.ResponseWriter.Write(p)
}

// Unwrap is for http.ResponseController.
func (w *whileFree) Unwrap() http.ResponseWriter { return w.ResponseWriter }
