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

	"github.com/saucer-mcp/saucer/internal/mcp/jsonrpc"
	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
)

// The bounds of a listing, which a server that always has a new cursor would otherwise never end.
const (
	maxPages     = 1000
	maxListBytes = 32 << 20
)

// OwnExchange prepares a request that Saucer makes for itself, with what the revision asks of each.
func (c *Conn) OwnExchange(method mcp.MCPMethod, params rawjson.Object) *Exchange {
	if c.Stateless() {
		params = params.With("_meta", StatelessMeta(nil).JSON())
	}
	ex := c.NewExchange(method)
	ex.Params = params.JSON()
	return ex
}

// ListTools returns the definitions on all pages of tools/list, as they arrived.
func (c *Conn) ListTools(ctx context.Context) ([]json.RawMessage, error) {
	tools, err := c.List(ctx, mcp.MethodToolsList, "tools")
	if _, declined := errors.AsType[*jsonrpc.Error](err); declined && !c.hello.HasTools() {
		return nil, nil // It serves only prompts or resources.
	}
	if err == nil {
		c.listed.Store(true)
	} else if overHTTP, ok := c.carrier.(*streamable); ok && c.Stateless() && !c.listed.Load() && isDeclined(err) {
		overHTTP.preferInitialize(halfStatelessMemory)
		err = &fault{err, Gone} // The next connection may do.
	}
	return tools, err
}

// List returns the items of member on all pages of a list, as they arrived. An empty cursor is a cursor, and
// one that the server has given before ends the list.
func (c *Conn) List(ctx context.Context, method mcp.MCPMethod, member string) ([]json.RawMessage, error) {
	var (
		items      []json.RawMessage
		params     rawjson.Object
		size       int
		afterEmpty bool
	)
	given := map[string]bool{}
	for range maxPages {
		raw, err := c.Do(ctx, c.OwnExchange(method, params))
		if afterEmpty && refusesCursor(err) {
			return items, nil // Older servers mean the end by it.
		}
		if err != nil {
			return nil, err
		}
		size += len(raw)
		if size > maxListBytes {
			return nil, Refusal(fmt.Errorf("its list of %s is larger than %d MiB", member, maxListBytes>>20))
		}
		page, next, ok := splitPage(raw, member)
		if !ok {
			return nil, Refusal(fmt.Errorf("its list of %s is malformed: it is no object with an array %q", member, member))
		}
		repeated := given[string(next)]
		if repeated || afterEmpty {
			page = withoutKnown(page, items)
		}
		items = append(items, page...)
		if next == nil || repeated {
			return items, nil
		}
		given[string(next)], afterEmpty = true, string(next) == `""`
		params = params.With("cursor", next)
	}
	return nil, Refusal(fmt.Errorf("its list of %s has not ended after %d pages", member, maxPages))
}

func refusesCursor(err error) bool {
	_, declined := errors.AsType[*jsonrpc.Error](err)
	code := StatusOf(err)
	return declined || KindOf(err) != Gone && (code == http.StatusBadRequest || code == http.StatusInternalServerError)
}

// splitPage returns a page's items, which are parts of it, and its cursor, or nil on the last page.
func splitPage(page json.RawMessage, member string) (items []json.RawMessage, next json.RawMessage, ok bool) {
	fields := rawjson.ParseObject(page)
	list := fields.Get(member)
	if cursor := fields.Get("nextCursor"); string(cursor) != "null" && string(cursor) != "false" {
		next = cursor
	}
	ok = rawjson.IsObject(page) && (list == nil || list[0] == '[' || string(list) == "null")
	return slices.Collect(rawjson.Items(list)), next, ok
}

// withoutKnown is for a page that may be an earlier one again, from a server that ignores a cursor.
func withoutKnown(page, earlier []json.RawMessage) []json.RawMessage {
	known := make(map[string]bool, len(earlier))
	for _, item := range earlier {
		known[identity(item)] = true
	}
	return slices.DeleteFunc(page, func(item json.RawMessage) bool { return known[identity(item)] })
}

func identity(item json.RawMessage) string {
	fields := rawjson.ParseObject(item)
	return cmp.Or(fields.Text("uri"), fields.Text("uriTemplate"), fields.Text("name"), rawjson.Text(item))
}
