package gate

import (
	"bytes"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/saucer-mcp/saucer/internal/mcp/watch"
)

func TestATakeoverWhoseReleaseIsRefusedHasItsEndOnRecord(t *testing.T) {
	var lines bytes.Buffer
	audit := &takeoverAudit{lines: slog.NewJSONHandler(&lines, nil)}
	answer := func(claim string, status int) {
		request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/mcp", strings.NewReader(claim))
		request.Header.Set(watch.Header, string(watch.Control))
		audit.follow(request)(status)
	}
	answer(`{"id":"a","person":"Ada"}`, http.StatusOK)
	answer(`{"id":"b","person":"Bob","release":true}`, http.StatusGone)
	answer(`{"id":"a","person":"Ada","release":true}`, http.StatusGone)
	got := lines.String()
	if !strings.Contains(got, `"tool":"takeover","person":"Ada"`) || strings.Contains(got, "Bob") {
		t.Errorf("want the end of Ada's takeover and nothing of Bob's, got:\n%s", got)
	}
}
