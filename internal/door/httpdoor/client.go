package httpdoor

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/saucer-mcp/saucer/internal/mcp/frame"
	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
	"github.com/saucer-mcp/saucer/internal/router"
)

// Client calls a running router, and sends each request once. A request that the router refuses gives a
// *problem.Document.
type Client struct {
	URL, Token string
	HTTP       *http.Client
}

// Execute runs a batch, which a lost connection cancels.
func (c *Client) Execute(ctx context.Context, request Request) ([]router.Result, error) {
	var results []router.Result
	post, err := batchCall(request, &results)
	if err != nil {
		return nil, err
	}
	t := c.send(ctx, post, 0)
	switch {
	case t.err == nil, !t.connected, t.refused() && !t.atProxy():
		return results, t.err
	case ctx.Err() != nil:
		return nil, ErrCancelled
	}
	return nil, mayHaveRun(t.err, "")
}

// Status returns the router's agents and the state of their servers.
func (c *Client) Status(ctx context.Context) (Status, error) {
	var status Status
	err := c.send(ctx, statusCall(&status), 0).err
	return status, err
}

// ErrCancelled is the error of a batch whose caller gave up after it had left.
var ErrCancelled = errors.New("the call was cancelled, but may have run")

// mayHaveRun does not wrap its cause: a refusal in the chain would say that nothing ran.
func mayHaveRun(cause error, advice string) error {
	return errors.New(cause.Error() + "; the commands may have run" + advice)
}

func statusCall(status *Status) call {
	read := func(resp *http.Response) error { return json.NewDecoder(resp.Body).Decode(status) }
	return call{method: http.MethodGet, route: "/v1/status", read: read}
}

func batchCall(request Request, results *[]router.Result) (call, error) {
	// Escaping < and > would swell a request that is within the limit.
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(request); err != nil {
		return call{}, err
	}
	post := call{method: http.MethodPost, route: "/v1/execute", header: http.Header{}, body: body.Bytes()}
	if request.Progress != nil {
		post.header.Set("Accept", jsonType+", "+frame.EventStream)
	}
	post.read = func(resp *http.Response) error {
		got, err := readResults(resp, request.Progress)
		if err != nil {
			return err
		}
		if len(got) != len(request.Commands) {
			return fmt.Errorf("it has %d results for %d commands: is it a Saucer router?", len(got), len(request.Commands))
		}
		*results = got
		return nil
	}
	return post, nil
}

// parseResults keeps the values from encoding/json, which takes longer over a large one than its call did.
func parseResults(reply []byte) ([]router.Result, error) {
	if !rawjson.Valid(reply) {
		// Unlike json.Unmarshal, a decoder tells a reply that was cut from one that is malformed.
		var first json.RawMessage
		if err := json.NewDecoder(bytes.NewReader(reply)).Decode(&first); err != nil {
			return nil, err
		}
		reply = first
	}
	var results []router.Result
	for item := range rawjson.Items(rawjson.ParseObject(reply).Get("results")) {
		members := rawjson.ParseObject(item)
		result := router.Result{Value: members.Get("result")}
		if err := json.Unmarshal(members.Except("result").JSON(), &result); err != nil {
			return nil, err
		}
		results = append(results, result)
	}
	return results, nil
}

func readResults(resp *http.Response, progress func(int, router.Progress)) ([]router.Result, error) {
	if !strings.HasPrefix(resp.Header.Get("Content-Type"), frame.EventStream) {
		reply, cut := io.ReadAll(resp.Body)
		results, err := parseResults(reply)
		if err != nil {
			return nil, cmp.Or(cut, err)
		}
		return results, nil
	}
	// Beside its results, a reply repeats the request's call ids.
	for events := frame.NewReader(resp.Body, router.MaxSpooledBytes+2*MaxRequestBytes); ; {
		event, err := events.Event()
		if err != nil {
			return nil, fmt.Errorf("it ended before the results: %w", err)
		}
		if event.Name == resultsEvent {
			return parseResults(event.Data)
		}
		var report Report
		if event.Name == progressEvent && progress != nil && json.Unmarshal(event.Data, &report) == nil {
			progress(report.Command, report.Progress)
		}
	}
}
