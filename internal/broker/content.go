package broker

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/saucer-mcp/saucer/internal/mcp/client"
	"github.com/saucer-mcp/saucer/internal/mcp/jsonrpc"
	"github.com/saucer-mcp/saucer/internal/mcp/lease"
	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
	"github.com/saucer-mcp/saucer/internal/mcp/server"
)

const (
	// maxContentBytes bounds a Catalog's instructions and content. The operator stores it with the tools in one
	// Secret, which has room for 1 MiB after compression.
	maxContentBytes = 1 << 20
	// contentPatience is how long a server's content may hold up its tools.
	contentPatience = 10 * time.Second
)

// contentLearner shares out room and time among the lists of one Catalog.
type contentLearner struct {
	log      *slog.Logger
	room     int
	patience time.Duration
}

func (l *contentLearner) fits(size int) bool {
	if size > l.room {
		return false
	}
	l.room -= size
	return true
}

func (l *contentLearner) instructions(hello client.Hello) string {
	text := rawjson.ParseObject(hello.Result).Text("instructions")
	if !l.fits(len(text)) {
		l.log.Warn("the server's instructions are too long to keep", "bytes", len(text))
		return ""
	}
	return text
}

// lists leaves out those that the server fails to give.
func (l *contentLearner) lists(ctx context.Context, conn *client.Conn, of lease.Listing) map[string]lease.Content {
	ctx, cancel := context.WithTimeout(ctx, l.patience)
	defer cancel()
	began := time.Now()
	defer func() { l.patience -= time.Since(began) }()

	learnt := map[string]lease.Content{}
	for _, kind := range lease.ContentKinds {
		if !of.Declares(kind.Capability) {
			continue
		}
		items, err := conn.List(ctx, kind.Method, kind.Member)
		refusal, refused := errors.AsType[*jsonrpc.Error](err)
		switch {
		case refused && refusal.Code == mcp.METHOD_NOT_FOUND:
			learnt[kind.Member] = lease.Content{} // Many servers with resources have no templates.
		case err != nil:
			l.log.Warn("cannot learn a list of the server", "method", kind.Method, "cause", client.Account(err))
		case l.fits(len(rawjson.List(items))):
			learnt[kind.Member] = lease.Content{Items: items}
		default:
			learnt[kind.Member] = lease.Content{TooLarge: true}
		}
	}
	if len(learnt) == 0 {
		return nil // As it is after the operator has stored it.
	}
	return learnt
}

// listContent answers for a pod that nobody has used, in one page.
func (s *service) listContent(r *server.Request, kind lease.ContentKind) (json.RawMessage, error) {
	const instead = "send the server a command, after which its pod gives the list"
	listing, err := s.listing()
	content, learnt := listing.Content[kind.Member]
	switch {
	case err != nil:
		return nil, err
	case !listing.Declares(kind.Capability):
		return nil, jsonrpc.Errorf(mcp.METHOD_NOT_FOUND, "this server has no %s", kind.Capability)
	case rawjson.IsString(r.Params.Get("cursor")):
		return nil, jsonrpc.Errorf(mcp.INVALID_PARAMS, "the cursor is of a pod whose lease has ended: list again without one")
	case !learnt:
		return nil, jsonrpc.Errorf(mcp.INTERNAL_ERROR, "no unused pod has answered %s to the broker: %s", kind.Method, instead)
	case content.TooLarge:
		return nil, jsonrpc.Errorf(mcp.INTERNAL_ERROR, "its answer to %s does not fit in the %d MiB that the broker keeps: %s",
			kind.Method, maxContentBytes>>20, instead)
	}
	result := rawjson.Object{{Key: kind.Member, Value: rawjson.List(content.Items)}}
	if r.Stateless {
		return uncached(result, listing), nil
	}
	return result.JSON(), nil
}
