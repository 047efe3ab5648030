// Package problem writes and reads RFC 9457 problem documents, the body of every HTTP error that
// Saucer sends.
package problem

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"strconv"
)

// MediaType is the Content-Type of a problem document.
const MediaType = "application/problem+json"

// Document is a problem of the type "about:blank": the status says what kind, the detail says why.
type Document struct { //nolint:errname // It is the RFC's word.
	Title  string `json:"title"`
	Status int    `json:"status"`
	Detail string `json:"detail"`
}

func (d *Document) Error() string {
	if d.Detail == "" {
		return d.Title
	}
	return d.Detail
}

// Write answers a request with a problem document.
func Write(w http.ResponseWriter, status int, detail string) {
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false)
	// Strings and whole numbers always encode.
	_ = encoder.Encode(Document{Title: http.StatusText(status), Status: status, Detail: detail})
	w.Header().Set("Content-Type", MediaType)
	// With its length it is whole at once, also while the rest of its request is being read out.
	w.Header().Set("Content-Length", strconv.Itoa(body.Len()))
	w.WriteHeader(status)
	// A failed write means that the caller has left, and there is nobody else to tell.
	_, _ = body.WriteTo(w)
}

// Read returns the problem that an error response holds, or the message of the JSON-RPC error with which
// an MCP route refuses. Any other body gives the bare status.
func Read(resp *http.Response) *Document {
	var body struct {
		Detail string `json:"detail"`
		Error  struct {
			Message string `json:"message"`
		} `json:"error"`
	}
	_ = json.NewDecoder(io.LimitReader(resp.Body, 64<<10)).Decode(&body)
	return &Document{Title: resp.Status, Status: resp.StatusCode, Detail: cmp.Or(body.Detail, body.Error.Message)}
}
