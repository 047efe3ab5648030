package client

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
)

func FuzzNoErrorOfAServerProvesByItselfThatACallDidNotRun(f *testing.F) {
	f.Add(uint8(4), "application/json", []byte(`{"id":null,"error":{"code":-32001,"message":"no session"}}`))
	f.Add(uint8(0), "application/json", []byte(`{"jsonrpc":"2.0","id":7,"error":{"code":-32602,"message":"session"}}`))
	f.Add(uint8(100), "text/plain; charset", []byte(noStream))
	entry := mcpfile.Server{Type: mcpfile.HTTP, URL: "http://localhost/mcp", Auth: "a-token-for-the-server"}
	f.Fuzz(func(t *testing.T, offset uint8, kind string, body []byte) {
		g := NewWithT(t)
		w, err := newWire(entry, Options{Credentials: NewCredentials(entry)})
		g.Expect(err).NotTo(HaveOccurred())
		ex := &Exchange{id: 7, method: mcp.MethodToolsCall}
		err = w.judge(&http.Response{
			StatusCode: http.StatusBadRequest + int(offset)%200,
			Header:     http.Header{"Content-Type": {kind}},
			Body:       io.NopCloser(bytes.NewReader(body)),
		}, ex, true)
		_, needsProof := errors.AsType[*unprovenError](err)
		g.Expect(needsProof).NotTo(Equal(ex.Sent()), "%v", err)
		g.Expect(StatusOf(err)).To(BeElementOf(0, http.StatusBadRequest+int(offset)%200))
	})
}

func FuzzRetryAfterIsBounded(f *testing.F) {
	for _, seed := range []string{
		"0", "30", "2147483648", "-1", "Fri, 31 Dec 9999 23:59:59 GMT", "Sun Nov  6 08:49:37 1994",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, header string) {
		g, wait := NewWithT(t), retryAfter(header)
		g.Expect(wait).To(And(BeNumerically(">=", 0), BeNumerically("<=", maxRetryAfter)))
		if seconds, err := strconv.ParseUint(header, 10, 9); err == nil && seconds > 0 {
			g.Expect(wait).To(Equal(time.Duration(seconds) * time.Second))
		}
	})
}

func FuzzRedirectLeadsToNoOtherHost(f *testing.F) {
	for _, seed := range []string{
		"/mcp/", "http://10.0.0.1:8000/mcp/", "//user:word@SERVER.example/x", "https://server.example", "a:b",
	} {
		f.Add(seed, true)
		f.Add(seed, false)
	}
	f.Fuzz(func(t *testing.T, location string, secured bool) {
		from := &url.URL{Scheme: "http", Host: "server.example", Path: "/mcp"}
		if secured {
			from.Scheme = "https"
		}
		named, err := from.Parse(location)
		if err != nil || destination(from, named) == nil {
			return
		}
		g, next := NewWithT(t), destination(from, named)
		g.Expect(strings.ToLower(next.Hostname())).To(Equal(from.Host))
		g.Expect(next.Scheme + ":" + portOf(next)).To(BeElementOf("https:443", from.Scheme+":"+portOf(from)))
		g.Expect(next.User).To(BeNil())
	})
}

func FuzzPageAgreesWithEncodingJSON(f *testing.F) {
	for _, seed := range []string{
		`{"tools":[{"name":"a"}, 1],"nextCursor":"b"}`, `{"tools": null,"nextCursor":false}`, `{"tools":{}}`, `[]`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, page []byte) {
		page = bytes.TrimSpace(page)
		if !rawjson.Valid(page) {
			return
		}
		var members map[string]json.RawMessage
		var want []json.RawMessage
		wellFormed := json.Unmarshal(page, &members) == nil && members != nil &&
			(members["tools"] == nil || json.Unmarshal(members["tools"], &want) == nil)
		items, next, ok := splitPage(page, "tools")
		g := NewWithT(t)
		g.Expect(ok).To(Equal(wellFormed))
		if ok {
			g.Expect(items).To(HaveExactElements(want))
			g.Expect(string(next)).To(BeElementOf("", string(members["nextCursor"])))
		}
	})
}
