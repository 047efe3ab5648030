package client

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/saucer-mcp/saucer/internal/lazy"
	"github.com/saucer-mcp/saucer/internal/mcp/jsonrpc"
	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
	"github.com/saucer-mcp/saucer/internal/version"
)

// firstRevision was never published, but the first SDKs name it. It is 2024-11-05 in all that matters.
const firstRevision = "2024-10-07"

// initializeRevisions are those that have initialize, newest first.
var initializeRevisions = append(slices.DeleteFunc(slices.Clone(mcp.ValidProtocolVersions), mcp.IsModernProtocol), firstRevision)

var aboutRevision = lazy.Regexp(`(?i)version|revision|protocol`)

// discover returns the result of server/discover, if the server speaks the stateless revision.
func (c *Conn) discover(ctx context.Context) (json.RawMessage, error) {
	result, err := c.askDiscover(ctx)
	refusal, ok := errors.AsType[*jsonrpc.Error](err)
	if ok && refusal.Code == mcp.UNSUPPORTED_PROTOCOL_VERSION &&
		slices.Contains(texts(refusal.Data, "supported"), mcp.LATEST_PROTOCOL_VERSION) {
		return c.askDiscover(ctx) // The specification has a client try again with a revision from that list.
	}
	return result, err
}

func (c *Conn) askDiscover(ctx context.Context) (json.RawMessage, error) {
	ex := c.NewExchange(mcp.MethodServerDiscover)
	ex.greets = true
	ex.Params = rawjson.Object{{Key: "_meta", Value: StatelessMeta(nil).JSON()}}.JSON()
	ex.Header = http.Header{mcp.HeaderProtocolVersion: {mcp.LATEST_PROTOCOL_VERSION}, mcp.HeaderMethod: {string(ex.method)}}
	result, err := c.Do(ctx, ex)
	if err != nil {
		return nil, err
	}
	if !slices.Contains(texts(result, "supportedVersions"), mcp.LATEST_PROTOCOL_VERSION) {
		return nil, fmt.Errorf("it does not speak MCP %s", mcp.LATEST_PROTOCOL_VERSION)
	}
	return result, nil
}

func (c *Conn) discovered(result json.RawMessage) {
	meta := rawjson.ParseObject(rawjson.ParseObject(result).Get("_meta"))
	c.greeted(mcp.LATEST_PROTOCOL_VERSION, result, meta.Get(mcp.MetaKeyServerInfo))
}

// initialize returns the result of that request. A server should answer a revision that it lacks with one that
// it has. One that refuses instead is offered the others.
func (c *Conn) initialize(ctx context.Context, offer Offer) (json.RawMessage, error) {
	offer.Protocol = cmp.Or(offer.Protocol, mcp.LATEST_LEGACY_PROTOCOL_VERSION)
	result, refusal := c.offer(ctx, offer)
	for _, revision := range otherRevisions(offer.Protocol, refusal) {
		if overHTTP, ok := c.carrier.(*streamable); ok {
			overHTTP.endSessionOnly(overHTTP.sessionID.Swap(nil))
		}
		offer.Protocol = revision
		if result, err := c.offer(ctx, offer); !isDeclined(err) {
			return result, err
		}
	}
	return result, refusal
}

// otherRevisions returns those that are worth offering after an error.
func otherRevisions(refused string, err error) []string {
	if !isDeclined(err) {
		return nil
	}
	var named []string
	words, invalid := "", false
	if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok {
		named = append(texts(refusal.Data, "supported"), texts(refusal.Data, "supportedVersions")...)
		words = refusal.Message + string(refusal.Data)
		invalid = refusal.Code == mcp.INVALID_PARAMS
	} else if status, ok := errors.AsType[*statusError](err); ok {
		words, invalid = status.reason, status.reason == ""
	}
	if !slices.ContainsFunc(named, mcp.IsValidProtocolVersion) {
		named = nil // Such a list has been seen with a mistyped year.
	}
	if named == nil && !invalid && !aboutRevision.MatchString(words) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(initializeRevisions), func(revision string) bool {
		return revision == refused || named != nil && !slices.Contains(named, revision)
	})
}

// isDeclined reports whether the server has read a request, and will not take it as it is.
func isDeclined(err error) bool {
	_, declined := errors.AsType[*jsonrpc.Error](err)
	return declined || StatusOf(err) == http.StatusBadRequest
}

func texts(object json.RawMessage, key string) []string {
	var all []string
	for item := range rawjson.Items(rawjson.ParseObject(object).Get(key)) {
		all = append(all, rawjson.View(item).Str)
	}
	return all
}

func (c *Conn) offer(ctx context.Context, offer Offer) (json.RawMessage, error) {
	if offer.Capabilities == nil {
		offer.Capabilities = noCapabilities
	}
	if offer.Info == nil {
		offer.Info = version.Implementation()
	}
	ex := c.NewExchange(mcp.MethodInitialize)
	ex.greets = true
	ex.Params = rawjson.Object{
		{Key: "protocolVersion", Value: rawjson.String(offer.Protocol)},
		{Key: "capabilities", Value: offer.Capabilities},
		{Key: "clientInfo", Value: offer.Info},
	}.JSON()
	return c.Do(ctx, ex)
}

// initialized ends the handshake with the result of initialize.
func (c *Conn) initialized(ctx context.Context, result json.RawMessage) error {
	fields := rawjson.ParseObject(result)
	revision := fields.Text("protocolVersion")
	if !slices.Contains(initializeRevisions, revision) {
		return quoting(fmt.Errorf("it answers initialize with the MCP revision %.40q, which this build does not speak", revision),
			"it speaks a revision of MCP that this build does not")
	}
	c.greeted(revision, result, fields.Get("serverInfo"))
	return c.Notify(ctx, mcp.MethodNotificationInitialized, nil)
}
