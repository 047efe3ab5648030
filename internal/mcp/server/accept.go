package server

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"strings"

	"github.com/saucer-mcp/saucer/internal/mcp/frame"
	"github.com/saucer-mcp/saucer/internal/mcp/jsonrpc"
)

// MCP has clients accept both JSON and events. Many name only one, or neither, and none is refused for it.

// acceptance is what a request's Accept says of a media type.
type acceptance int

const (
	unwanted acceptance = iota
	// tolerated is by a wildcard, or for lack of the header.
	tolerated
	wanted
)

func accepts(r *http.Request, mediaType string) acceptance {
	header := strings.Join(r.Header["Accept"], ",")
	if header == "" {
		return tolerated
	}
	family, _, _ := strings.Cut(mediaType, "/")
	found := unwanted
	for item := range strings.SplitSeq(strings.ToLower(header), ",") {
		name, parameters, _ := strings.Cut(item, ";")
		switch name = strings.TrimSpace(name); {
		case name == mediaType && weighsNothing(parameters):
			return unwanted
		case name == mediaType:
			return wanted
		case (name == "*/*" || name == family+"/*") && !weighsNothing(parameters):
			found = tolerated
		}
	}
	return found
}

func weighsNothing(parameters string) bool {
	for parameter := range strings.SplitSeq(parameters, ";") {
		if text, isWeight := strings.CutPrefix(strings.TrimSpace(parameter), "q="); isWeight {
			weight, err := strconv.ParseFloat(text, 64)
			return err == nil && weight == 0
		}
	}
	return false
}

func takesEvents(r *http.Request) bool { return accepts(r, frame.EventStream) == wanted }

func takesOnlyEvents(r *http.Request) bool {
	return accepts(r, "application/json") == unwanted && accepts(r, frame.EventStream) != unwanted
}

var errTakesNoEvents = errors.New("the client's Accept header lacks " + frame.EventStream + ", so it cannot be asked")

// noEvents is the outlet of a request whose client takes nothing but the response.
type noEvents struct{ carrier *http.Request }

func (noEvents) post(jsonrpc.Message) error { return errTakesNoEvents }
func (n noEvents) Context() context.Context { return n.carrier.Context() }
