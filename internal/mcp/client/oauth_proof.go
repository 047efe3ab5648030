package client

import (
	"bytes"
	"context"
	"io"
	"net/http"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/saucer-mcp/saucer/internal/mcp/jsonrpc"
	"github.com/saucer-mcp/saucer/internal/mcp/oauth"
)

// bogusToken is a credential that no server takes.
const bogusToken = "Bearer none"

// turnedAway reports whether a 401 proves that the request did not run. A challenge alone does not, since a tool
// that has acted may pass on the 401 of a service behind it. So a listing with the same token must be refused alike.
// A server that checks no token for a listing cannot give that proof, and is believed if the challenge is its own.
func (r request) turnedAway(ctx context.Context, resp *http.Response, via http.RoundTripper) bool {
	answer, refusal, err := peekAnswer(resp)
	if err != nil || r.ex.foreign.Load() || answer.Result != nil {
		return false
	}
	answered := string(answer.ID) == string(r.ex.ID())
	ctx, cancel := context.WithTimeout(ctx, proofTimeout)
	defer cancel()
	listing, listingAnswered := r.tryListing(ctx, via, r.header.Get("Authorization"))
	switch status := listing.status; {
	case status == http.StatusUnauthorized:
		return listing == refusal && (!answered || listingAnswered)
	case status == 0, status >= http.StatusInternalServerError, status == http.StatusTooManyRequests:
		return false
	case answered, !oauth.ChallengeIn(resp.Header).IsFrom(r.url):
		return false
	}
	unchecked, _ := r.tryListing(ctx, via, bogusToken)
	return unchecked.status == listing.status
}

// tryListing asks for the tools in the request's place. It returns the answer's form, which has only a status
// unless that is 401, and whether a 401 has the listing's id.
func (r request) tryListing(ctx context.Context, via http.RoundTripper, credential string) (got form, answered bool) {
	harmless := pieces{[]byte(oauth.Harmless)}
	listing := request{method: http.MethodPost, url: r.url, header: r.header.Clone(), body: harmless}
	listing.header.Set("Authorization", credential)
	for name := range r.ex.Header {
		listing.header.Del(name)
	}
	if r.header.Get(mcp.HeaderMethod) != "" {
		listing.header.Set(mcp.HeaderMethod, string(mcp.MethodToolsList))
	}
	resp, _, err := listing.send(ctx, via)
	if err != nil {
		return form{}, false
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusUnauthorized {
		return form{status: resp.StatusCode}, false
	}
	answer, got, _ := peekAnswer(resp)
	return got, string(answer.ID) == oauth.HarmlessID
}

// peekAnswer returns the message in an HTTP error, which is empty if there is none. The body can be read again.
func peekAnswer(resp *http.Response) (jsonrpc.Message, form, error) {
	decode(resp)
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxErrorBytes))
	_ = resp.Body.Close()
	resp.Body = io.NopCloser(bytes.NewReader(body))
	answer, _ := jsonrpc.ParseMended(body)
	return answer, formOf(resp, body), err
}
