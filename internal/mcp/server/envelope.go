package server

import (
	"bytes"
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/saucer-mcp/saucer/internal/mcp/budget"
	"github.com/saucer-mcp/saucer/internal/mcp/jsonrpc"
	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
	"github.com/saucer-mcp/saucer/internal/mcp/tasks"
)

// newRequest finds a request's era, and checks what that era asks of each request.
func newRequest(m jsonrpc.Message, carrier *http.Request, header http.Header, claim *budget.Claim) (*Request, error) {
	r := &Request{ID: m.ID, Method: m.Method, RawParams: m.Params, Params: m.Outline.ParseObject(m.Params)}
	r.Outline, r.Carrier, r.Header, r.claim = m.Outline, carrier, header, claim
	if m.Method == mcp.MethodToolsCall && len(m.Params) > budget.Small {
		detach(r.Params)
	}
	r.Meta = rawjson.ParseObject(r.Params.Get("_meta"))
	claimed, announced := r.Meta.Text(mcp.MetaKeyProtocolVersion), header.Get(mcp.HeaderProtocolVersion)
	r.Stateless = claimed != "" && !isLegacy(claimed) || announced == mcp.LATEST_PROTOCOL_VERSION || m.Method == mcp.MethodServerDiscover
	if m.Method == mcp.MethodInitialize && claimed == "" {
		// Some clients put the newest revision that they know on every request.
		r.Stateless = false
		return r, nil
	}

	switch {
	case !r.Stateless && announced != "" && !isLegacy(announced):
		return r, unsupported(announced)
	case !r.Stateless:
		return r, nil
	case claimed == "":
		return r, lacks(mcp.MetaKeyProtocolVersion)
	case header != nil && announced != claimed:
		return r, jsonrpc.Errorf(mcp.HEADER_MISMATCH, "the header %s is %.40q, but the body says %.40q", mcp.HeaderProtocolVersion, announced, claimed)
	case claimed != mcp.LATEST_PROTOCOL_VERSION:
		return r, unsupported(claimed)
	case !rawjson.View(r.Meta.Get(mcp.MetaKeyClientCapabilities)).IsObject():
		return r, lacks(mcp.MetaKeyClientCapabilities)
	case header != nil:
		if err := mcp.ValidateStandardHeadersFunc(header.Get, claimed, m.Method, r.name); err != nil {
			return r, jsonrpc.Errorf(mcp.HEADER_MISMATCH, "%v", err)
		}
		return r, r.checkTaskHeader()
	}
	return r, nil
}

// detach leaves nothing of a call's params but the arguments in the message's buffer, which may be used again.
func detach(params rawjson.Object) {
	for i, member := range params {
		params[i].Key = strings.Clone(member.Key)
		if member.Key != "arguments" {
			params[i].Value = bytes.Clone(member.Value)
		}
	}
}

// Message returns the request as it was read.
func (r *Request) Message() jsonrpc.Message {
	return jsonrpc.Message{ID: r.ID, Method: r.Method, Params: r.RawParams}
}

func isLegacy(revision string) bool {
	return mcp.IsValidProtocolVersion(revision) && !mcp.IsModernProtocol(revision)
}

// name returns what the header Mcp-Name repeats.
func (r *Request) name() (string, bool) {
	key := "name"
	if r.Method == mcp.MethodResourcesRead {
		key = "uri"
	}
	return r.Params.Text(key), r.Params.Get(key) != nil
}

// checkTaskHeader holds a request about a task to what the extension adds: Mcp-Name repeats the id.
func (r *Request) checkTaskHeader() error {
	if !tasks.IsMethod(r.Method) {
		return nil
	}
	if named, ok := mcp.DecodeHeaderValue(r.Header.Get(mcp.HeaderName)); !ok || named != r.Params.Text(tasks.ID) {
		return jsonrpc.Errorf(mcp.HEADER_MISMATCH, "the header %s must repeat params.%s", mcp.HeaderName, tasks.ID)
	}
	return nil
}

func lacks(key string) error {
	return jsonrpc.Errorf(mcp.INVALID_PARAMS, "params._meta lacks %q, which MCP %s needs in each request", key, mcp.LATEST_PROTOCOL_VERSION)
}

func unsupported(requested string) error {
	err := jsonrpc.Errorf(mcp.UNSUPPORTED_PROTOCOL_VERSION, "the MCP revision %.40q is not supported", requested)
	// Strings always encode.
	err.Data, _ = json.Marshal(struct {
		Supported []string `json:"supported"`
		Requested string   `json:"requested"`
	}{mcp.ValidProtocolVersions, requested})
	return err
}

// statusOf returns the HTTP status for what a service made of a request. With sessions, 404 would
// say that the session is gone.
func statusOf(r *Request, err error) int {
	if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok && r.Stateless {
		switch refusal.Code {
		case mcp.METHOD_NOT_FOUND:
			return http.StatusNotFound
		case mcp.HEADER_MISMATCH, mcp.MISSING_REQUIRED_CLIENT_CAPABILITY, mcp.UNSUPPORTED_PROTOCOL_VERSION:
			return http.StatusBadRequest
		}
	}
	return http.StatusOK
}
