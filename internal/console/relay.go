package console

import (
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/saucer-mcp/saucer/internal/door/httpdoor"
	"github.com/saucer-mcp/saucer/internal/listener/problem"
	"github.com/saucer-mcp/saucer/internal/mcp/frame"
	"github.com/saucer-mcp/saucer/internal/mcp/watch"
)

// relayed are the only routes of a router that the page may call. A star is any one step.
var relayed = []string{
	"GET v1 screens * *",
	"GET v1 jobs * *",
	"GET v1 activity *",
	"GET v1 activity * images *",
	"POST v1 activity batch",
	"POST v1 execute",
	"POST v1 approvals *",
}

// inertTypes are those that no browser runs. SVG is not among them.
var inertTypes = []string{"application/json", problem.MediaType, "image/png", "image/jpeg", "image/gif", "image/webp"}

var errTokenRefused = errors.New("the router does not accept the console's token: " +
	"start the console again with one that it does, such as with --token-file")

// relay passes a request of the page to a router. It builds that anew, so that no header of the page goes along.
func (s *server) relay(w http.ResponseWriter, r *http.Request) {
	steps := splitPath(strings.TrimPrefix(r.URL.EscapedPath(), "/r/"))
	if len(steps) == 0 || !isRelayed(r.Method, steps[1:]) {
		problem.Write(w, http.StatusNotFound, "the console does not pass this request on to a router")
		return
	}
	source, err := s.sources.get(r.Context(), steps[0])
	if err != nil {
		problem.Write(w, http.StatusBadGateway, err.Error())
		return
	}
	passage := httpdoor.Passage{Method: r.Method, Route: joinRoute(steps[1:], r.URL.Query()), Accept: "*/*"}
	if steps[2] == "screens" {
		passage.Header = s.viewer
	}
	if r.Method == http.MethodPost {
		passage.Accept = "application/json"
		passage.Body, err = io.ReadAll(http.MaxBytesReader(w, r.Body, httpdoor.MaxRequestBytes))
		if err != nil {
			problem.Write(w, http.StatusRequestEntityTooLarge, fmt.Sprintf("read the request: %v: send less", err))
			return
		}
	}
	resp, err := source.Client.Pass(r.Context(), passage)
	if err != nil {
		problem.Write(w, http.StatusBadGateway, err.Error())
		return
	}
	defer resp.Body.Close()
	switch status := resp.StatusCode; {
	case status == http.StatusUnauthorized:
		problem.Write(w, http.StatusBadGateway, errTokenRefused.Error())
	case status < http.StatusOK, status/100 == 3 && status != http.StatusNotModified:
		problem.Write(w, http.StatusBadGateway, notRouter(resp).Error())
	default:
		copyReply(w, resp)
	}
}

func notRouter(resp *http.Response) error {
	return fmt.Errorf("the answer, with status %d, is not that of a Saucer router: check the URL", resp.StatusCode)
}

func copyReply(w http.ResponseWriter, resp *http.Response) {
	for _, name := range []string{"ETag", watch.TakenByHeader, watch.PointerHeader} {
		if value := resp.Header.Get(name); value != "" {
			w.Header().Set(name, value)
		}
	}
	kind := mediaType(resp)
	if !slices.Contains(inertTypes, kind) {
		kind = "application/octet-stream"
	}
	w.Header().Set("Content-Type", kind)
	w.Header().Set("Content-Disposition", "attachment")
	w.WriteHeader(resp.StatusCode)
	buffer := frame.Buffers.Get()
	defer frame.Buffers.Put(buffer)
	if _, err := io.CopyBuffer(w, resp.Body, buffer); err != nil {
		panic(http.ErrAbortHandler) // Half a reply must not pass for a whole one.
	}
}

func mediaType(resp *http.Response) string {
	kind, _, _ := mime.ParseMediaType(resp.Header.Get("Content-Type"))
	return kind
}

// splitPath returns the unescaped steps of a path. It returns none if a router, or a proxy that unescapes before it
// resolves, could read the path as another.
func splitPath(escaped string) []string {
	var steps []string
	for raw := range strings.SplitSeq(escaped, "/") {
		step, err := url.PathUnescape(raw)
		pieces := strings.FieldsFunc(step, func(r rune) bool { return r == '/' || r == '\\' })
		if err != nil || len(pieces) == 0 || slices.Contains(pieces, ".") || slices.Contains(pieces, "..") {
			return nil
		}
		steps = append(steps, step)
	}
	return steps
}

func joinRoute(steps []string, query url.Values) string {
	var route strings.Builder
	for _, step := range steps {
		route.WriteString("/" + url.PathEscape(step))
	}
	if len(query) > 0 {
		route.WriteString("?" + query.Encode())
	}
	return route.String()
}

func isRelayed(method string, steps []string) bool {
	words := append([]string{method}, steps...)
	matches := func(wanted, word string) bool { return wanted == "*" || wanted == word }
	return slices.ContainsFunc(relayed, func(route string) bool {
		return slices.EqualFunc(strings.Fields(route), words, matches)
	})
}
