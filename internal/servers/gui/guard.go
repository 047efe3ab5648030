package gui

import (
	"bytes"
	"context"
	"io"
	"maps"
	"net/http"
	"strconv"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/saucer-mcp/saucer/internal/listener/problem"
	"github.com/saucer-mcp/saucer/internal/mcp/watch"
)

const (
	// readAhead is more than the buffers of a connection's two ends hold.
	readAhead = 16 << 20
	// hangUpNotice is the time in which net/http sees the end of a connection, once a request's body is read.
	hangUpNotice = 100 * time.Millisecond
)

// guardTool makes a tool wait while a person has control. Each call is an action of the given kind.
func (s *Station) guardTool(run server.ToolHandlerFunc, kind action) server.ToolHandlerFunc {
	return func(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		a := &action{onScreen: kind.onScreen, looks: kind.looks, report: func(string) {}}
		if meta := request.Params.Meta; meta != nil {
			milliseconds, _ := meta.AdditionalFields[watch.PatienceMeta].(float64)
			a.patience = patience(milliseconds)
			if meta.ProgressToken != nil {
				a.report = progressTo(ctx, meta.ProgressToken)
			}
		}
		done, err := s.control.admit(ctx, a)
		if err != nil {
			return mcp.NewToolResultError(err.Error()), nil //nolint:nilerr // A tool's failure is its result.
		}
		defer done()
		if a.onScreen && !a.looks {
			s.frames.stir()
		}
		return run(ctx, request)
	}
}

// asLook returns a tool with the mark by which routers know that it may wait.
func asLook(tool mcp.Tool) mcp.Tool {
	marks := map[string]any{watch.LookMeta: true}
	if tool.Meta != nil {
		maps.Copy(marks, tool.Meta.AdditionalFields)
	}
	tool.Meta = mcp.NewMetaFromMap(marks)
	return tool
}

// patience is zero, for none, unless the number is positive and below a year.
func patience(milliseconds float64) time.Duration {
	const year = 365 * 24 * 3600e3
	if milliseconds > 0 && milliseconds < year {
		return Seconds(milliseconds / 1000)
	}
	return 0
}

func progressTo(ctx context.Context, token mcp.ProgressToken) func(string) {
	var count int
	return func(message string) {
		count++
		params := map[string]any{"progressToken": token, "progress": count, "message": message}
		// A caller that does not listen waits all the same.
		_ = server.ServerFromContext(ctx).SendNotificationToClient(ctx, "notifications/progress", params)
	}
}

// guardUploads makes uploads wait while a person has control.
func (s *Station) guardUploads(files http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPut {
			files.ServeHTTP(w, r)
			return
		}
		milliseconds, _ := strconv.ParseFloat(r.Header.Get(watch.PatienceHeader), 64)
		a := &action{patience: patience(milliseconds), report: func(string) {}}
		done, err := s.control.admit(r.Context(), a)
		if err != nil {
			problem.Write(w, http.StatusLocked, err.Error())
			return
		}
		defer done()
		if a.queued && !senderRemains(r) {
			problem.Write(w, http.StatusBadRequest, watch.NotRun+", because the upload broke off: send it again")
			return
		}
		files.ServeHTTP(w, r)
	})
}

// senderRemains finds out whether an upload was cancelled while it waited. The news of that comes only after
// the part of the body that was sent, which may be all of it.
func senderRemains(r *http.Request) bool {
	start, err := io.ReadAll(io.LimitReader(r.Body, readAhead))
	if err != nil {
		return false
	}
	r.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(start), r.Body), r.Body}
	select {
	case <-r.Context().Done():
		return false
	case <-time.After(hangUpNotice):
		return true
	}
}
