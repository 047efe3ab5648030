package toolkit

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/mark3labs/mcp-go/server"

	"github.com/saucer-mcp/saucer/internal/listener/problem"
	"github.com/saucer-mcp/saucer/internal/mcp/frame"
	"github.com/saucer-mcp/saucer/internal/mcp/watch"
)

// Shows declares what s has for a person, and sends the requests for that to handler.
func Shows(s *server.MCPServer, offer watch.Offer, handler http.Handler) {
	declare(s, watch.Capability, offer)
	watch.Attach(s, handler)
}

// RefuseWatch answers a watch request for something that a server does not offer.
func RefuseWatch(w http.ResponseWriter, r *http.Request) {
	detail := fmt.Sprintf("this server does not offer %.20q by %.10s: its capability %s says what it has",
		r.Header.Get(watch.Header), r.Method, watch.Capability)
	problem.Write(w, http.StatusNotImplemented, detail)
}

// Answer writes the JSON that answers a watch request.
func Answer[Body watch.Condition | watch.Held | watch.JobList | watch.Output](w http.ResponseWriter, body Body) {
	encoded, _ := json.Marshal(body) // each of those encodes
	frame.WriteJSON(w, http.StatusOK, encoded)
}

// AsksHealth recognises a request for watch.Health.
func AsksHealth(r *http.Request) bool {
	return r.Method == http.MethodGet && watch.What(r.Header.Get(watch.Header)) == watch.Health
}

// AnswerHealth answers one with what check, a Service's Device, finds.
func AnswerHealth(w http.ResponseWriter, r *http.Request, check func(context.Context) error) {
	ctx, cancel := context.WithTimeout(r.Context(), deviceTimeout)
	defer cancel()
	var condition watch.Condition
	if err := check(ctx); err != nil {
		condition.Fault = err.Error()
	}
	Answer(w, condition)
}
