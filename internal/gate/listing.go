package gate

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/saucer-mcp/saucer/internal/mcp/delivery"
	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
)

// maxListingBytes is far more than any handshake needs.
const maxListingBytes = 64 << 10

// listings are what a client needs to learn a server's tools.
var listings = []string{
	"initialize", "notifications/initialized", "server/discover", "ping", "tools/list", "subscriptions/listen",
}

// hasTicket recognises a router's request that acts, or one about such a request.
func hasTicket(r *http.Request) bool { return r.Header[delivery.IDHeader] != nil }

// onlyLists reports whether a request is sure to change nothing on the server. It trusts no header.
func onlyLists(r *http.Request) bool {
	switch {
	case isTransfer(r), isWatch(r):
		return false
	case r.Method == http.MethodPost:
		method := methodOf(r)
		return slices.Contains(listings, method) && (method != string(mcp.MethodSubscriptionsListen) || followsOnlyLists(r))
	}
	return r.Method == http.MethodGet || r.Method == http.MethodDelete
}

// followsOnlyLists reports whether a short subscription is, to every parser, only for word that lists have changed.
// Any other would tell of a holder's resources or tasks.
func followsOnlyLists(r *http.Request) bool {
	message, err := peek(r, maxListingBytes)
	for _, params := range membersLike(message, "params") {
		for _, filter := range membersLike(params, "notifications") {
			for key, value := range rawjson.Members(filter) {
				if !strings.HasSuffix(key, "ListChanged") && string(value) != "null" && string(value) != "[]" {
					return false
				}
			}
		}
	}
	return err == nil
}

// membersLike returns the values that some parser takes for an object's member.
func membersLike(object json.RawMessage, name string) (values []json.RawMessage) {
	for key, value := range rawjson.Members(object) {
		if strings.EqualFold(key, name) {
			values = append(values, value)
		}
	}
	return values
}

// holderActs reports whether a request without a ticket keeps its lease from being idle. A router's calls have
// tickets, so the only bodies that are read here are listings and pings, in revisions whose headers name no method.
func holderActs(r *http.Request) bool {
	if isTransfer(r) || r.Method != http.MethodPost {
		return isTransfer(r)
	}
	if isWatch(r) {
		return true // A person has taken over. To look is a GET.
	}
	method := r.Header.Get(mcp.HeaderMethod)
	if method == "" {
		method = methodOf(r)
	}
	passive := slices.Contains(listings, method) || method == answer ||
		method == "resources/subscribe" || method == "resources/unsubscribe" ||
		strings.HasSuffix(method, "/list") || strings.HasPrefix(method, "notifications/")
	return !passive
}

// answer stands for the method of a message that has none, since it answers the server.
const answer = "(answer)"

// methodOf returns a short message's method, or "" unless every parser would find the same one. It leaves the
// body ready to be read.
func methodOf(r *http.Request) string {
	if r.ContentLength > maxListingBytes || r.Header["Content-Encoding"] != nil {
		return ""
	}
	start, err := peek(r, maxListingBytes)
	if err != nil || len(start) == maxListingBytes || !rawjson.Valid(start) || !rawjson.IsObject(start) {
		return ""
	}
	method, seen := answer, false
	for key, value := range rawjson.Members(start) {
		if !strings.EqualFold(key, "method") {
			continue
		}
		if key != "method" || seen {
			return ""
		}
		method, seen = rawjson.View(value).Str, true
	}
	return method
}

// peek returns the start of a request's body, which can then still be read whole.
func peek(r *http.Request, most int64) ([]byte, error) {
	start, err := io.ReadAll(io.LimitReader(r.Body, most))
	r.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(start), r.Body), r.Body}
	return start, err
}
