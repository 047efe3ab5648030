package gate

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"mime"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/saucer-mcp/saucer/internal/mcp/delivery"
	"github.com/saucer-mcp/saucer/internal/mcp/transfer"
)

// maxWaitingCalls bounds the calls of one request whose lines wait for its status. Earlier ones go without.
const maxWaitingCalls = 256

// audited writes a line for each tool call, transfer, resource read, prompt and takeover that no router records.
func audited(opts Options, next http.Handler) http.Handler {
	lines := slog.NewJSONHandler(opts.Audit, &slog.HandlerOptions{ReplaceAttr: asRoutersWrite})
	takeovers := &takeoverAudit{lines: lines}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		routed := opts.Audit == nil || isRouted(opts, r)
		delete(r.Header, delivery.RouterHeader)
		if routed {
			next.ServeHTTP(w, r)
			return
		}
		v := &visit{ResponseWriter: w, lines: lines, address: r.RemoteAddr, began: time.Now()}
		defer v.finish()
		claimed := takeovers.follow(r)
		next.ServeHTTP(v, v.follow(r))
		claimed(v.status)
	})
}

func isRouted(opts Options, r *http.Request) bool {
	if opts.Routers != nil {
		return opts.Routers.Accepts(r.Header.Get(delivery.RouterHeader))
	}
	return hasTicket(r) || strings.HasPrefix(r.UserAgent(), delivery.UserAgentPrefix)
}

// asRoutersWrite leaves out the level, and the fields that are empty.
func asRoutersWrite(_ []string, field slog.Attr) slog.Attr {
	if field.Key == slog.LevelKey || field.Value.Equal(slog.StringValue("")) || field.Value.Equal(slog.IntValue(0)) {
		return slog.Attr{}
	}
	return field
}

// visit is a request that is audited. It sees the body as that passes, and the response's status.
type visit struct {
	http.ResponseWriter
	lines   slog.Handler
	address string
	began   time.Time
	body    io.ReadCloser

	// The body is read by another goroutine than the handler's, and may be after that has returned.
	mu      sync.Mutex
	scanner callScanner
	tools   []string
	status  int
	over    bool
}

func (v *visit) follow(r *http.Request) *http.Request {
	switch {
	case isTransfer(r) && r.Method == http.MethodPut:
		v.tools = []string{transfer.WriteTool}
	case isTransfer(r) && (r.Method == http.MethodGet || r.Method == http.MethodHead):
		v.tools = []string{transfer.ReadTool}
	case r.ContentLength != 0:
		v.scanner = callScanner{found: v.note, unclear: !isPlainText(r.Header)}
		followed := *r
		v.body, followed.Body = r.Body, v
		return &followed
	}
	return r
}

// isPlainText is false for a body that a server may decode into something else than the gate sees.
func isPlainText(header http.Header) bool {
	for _, value := range header["Content-Type"] {
		_, parameters, err := mime.ParseMediaType(value)
		if err != nil || !strings.EqualFold(cmp.Or(parameters["charset"], "utf-8"), "utf-8") {
			return false
		}
	}
	return header["Content-Encoding"] == nil
}

func (v *visit) Read(p []byte) (int, error) {
	n, err := v.body.Read(p)
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.over && n > 0 {
		return 0, http.ErrBodyReadAfterClose // No server gets what has no line.
	}
	v.scanner.scan(p[:n])
	return n, err
}

func (v *visit) Close() error { return v.body.Close() }

func (v *visit) WriteHeader(status int) {
	v.answered(status)
	v.ResponseWriter.WriteHeader(status)
}

func (v *visit) Write(p []byte) (int, error) {
	v.answered(http.StatusOK)
	return v.ResponseWriter.Write(p)
}

// Unwrap is for http.ResponseController.
func (v *visit) Unwrap() http.ResponseWriter { return v.ResponseWriter }

func (v *visit) answered(status int) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if status >= http.StatusOK {
		v.status = cmp.Or(v.status, status)
	}
}

// note is called with the lock held.
func (v *visit) note(tool string) {
	if len(v.tools) == maxWaitingCalls {
		v.record()
	}
	v.tools = append(v.tools, tool)
}

func (v *visit) finish() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.over = true
	if v.status == http.StatusUnauthorized && v.Header()[UndeliveredHeader] != nil {
		return // It had no token. Nobody is to fill the log without one.
	}
	v.scanner.end()
	v.record()
}

func (v *visit) record() {
	for _, tool := range v.tools {
		line := slog.NewRecord(v.began.UTC(), slog.LevelInfo, "command", 0)
		line.AddAttrs(slog.String("door", "gate"), slog.String("address", v.address), slog.String("tool", tool),
			slog.Int("http_status", v.status), slog.Int64("duration_us", time.Since(v.began).Microseconds()))
		_ = v.lines.Handle(context.Background(), line) // The writer counts the lines that it loses.
	}
	v.tools = v.tools[:0]
}
