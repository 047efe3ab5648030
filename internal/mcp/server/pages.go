package server

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/saucer-mcp/saucer/internal/listener/loopback"
	"github.com/saucer-mcp/saucer/internal/mcp/frame"
)

// exposedHeaders are those of a response that a client in a web page has to read.
var exposedHeaders = strings.Join([]string{
	mcp.HeaderSessionID, mcp.HeaderProtocolVersion, "WWW-Authenticate", "Retry-After",
	frame.InstanceHeader, frame.UndeliveredHeader,
}, ", ")

func isLocalPage(origin string) bool {
	page, err := url.Parse(origin)
	return err == nil && loopback.Names(page.Hostname())
}

// ForLocalPages lets a browser show next's responses to the pages that a Server admits, and to no others. It
// goes in front of the check of tokens: a preflight has none, and a page must be able to read a refusal.
func ForLocalPages(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		origin := r.Header.Get("Origin")
		if origin == "" || !isLocalPage(origin) {
			next.ServeHTTP(w, r)
			return
		}
		header := w.Header()
		header.Set("Access-Control-Allow-Origin", origin)
		header.Add("Vary", "Origin")
		if r.Method != http.MethodOptions || r.Header.Get("Access-Control-Request-Method") == "" {
			header.Set("Access-Control-Expose-Headers", exposedHeaders)
			next.ServeHTTP(w, r)
			return
		}
		header.Set("Access-Control-Allow-Methods", "GET, POST, DELETE")
		// Tools name headers of their own, and a wildcard would not cover Authorization.
		header["Access-Control-Allow-Headers"] = r.Header.Values("Access-Control-Request-Headers")
		header.Add("Vary", "Access-Control-Request-Headers")
		header.Set("Access-Control-Max-Age", "600")
		w.WriteHeader(http.StatusNoContent)
	})
}
