package console

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/saucer-mcp/saucer/internal/door/httpdoor"
	"github.com/saucer-mcp/saucer/internal/listener/problem"
	"github.com/saucer-mcp/saucer/internal/mcp/frame"
)

// maxEventBytes is well above the largest event of a router, which is its list of approvals.
const maxEventBytes = 64 << 20

var errStreamEnded = errors.New("the connection to the router has ended")

// follow gives each event of a router's stream to take, and returns why there are no more. A router's refusal is a
// *problem.Document.
func follow(ctx context.Context, source Source, request httpdoor.Passage, take func(frame.Event)) error {
	request.Accept = frame.EventStream
	resp, err := source.Client.Pass(ctx, request)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if err := refusal(resp); err != nil {
		return err
	}
	if resp.StatusCode != http.StatusOK || mediaType(resp) != frame.EventStream {
		return notRouter(resp)
	}
	for events := frame.NewReader(resp.Body, maxEventBytes); ; {
		event, err := events.Event()
		var end ending
		switch {
		case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
			return errStreamEnded
		case err != nil:
			return fmt.Errorf("%w: %w", errStreamEnded, err)
		case event.Name == "ended" && json.Unmarshal(event.Data, &end) == nil && end.Why != "":
			return errors.New(end.Why)
		}
		take(event)
	}
}

// refusal returns the problem of a response that has one.
func refusal(resp *http.Response) error {
	switch {
	case resp.StatusCode == http.StatusUnauthorized:
		return errTokenRefused
	case resp.StatusCode >= http.StatusBadRequest:
		return problem.Read(resp)
	}
	return nil
}

// statusOf is 0 for an error that is no router's problem document.
func statusOf(err error) int {
	if refused, ok := errors.AsType[*problem.Document](err); ok {
		return refused.Status
	}
	return 0
}

// recording names the computer whose contents a router is to keep.
type recording struct {
	Agent string `json:"agent"`
	Root  string `json:"root,omitempty"`
	Lease string `json:"lease,omitempty"`
}

// record keeps a recording going while its page is there.
func (s *server) record(ctx context.Context, page *socket) {
	source, err := s.sources.get(ctx, page.Source)
	if err == nil {
		body, _ := json.Marshal(page.recording) // Strings always encode.
		request := httpdoor.Passage{Method: http.MethodPost, Route: "/v1/recordings", Body: body}
		err = follow(ctx, source, request, func(event frame.Event) {
			if event.Name == "recording" {
				page.send(message{Event: event.Name})
			}
		})
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	page.sendEnded(err)
}
