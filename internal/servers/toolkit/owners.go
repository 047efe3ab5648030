package toolkit

import (
	"context"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/saucer-mcp/saucer/internal/mcp/frame"
	"github.com/saucer-mcp/saucer/internal/statedir"
)

// Owner is whom a router makes a call for. The zero value is that of its own token, and of direct clients.
type Owner struct {
	// Caller is one of the router's callers, and what limits go by. Part is that caller's own choice.
	Caller, Part string
}

type ownerKey struct{}

// OwnerOf tells whose call this is, in a tool that is PerCaller.
func OwnerOf(ctx context.Context) Owner {
	owner, _ := ctx.Value(ownerKey{}).(Owner)
	return owner
}

func withOwner(ctx context.Context, meta *mcp.Meta) context.Context {
	if meta == nil {
		return ctx
	}
	name, _ := meta.AdditionalFields[frame.OwnerMeta].(string)
	return context.WithValue(ctx, ownerKey{}, OwnerNamed(name))
}

// OwnerNamed returns the owner that a router names so in frame.OwnerMeta.
func OwnerNamed(name string) Owner {
	if name == "" {
		return Owner{}
	}
	// Digests, since a client chooses the name's length and a tool keeps it.
	owner := Owner{Part: statedir.Digest(name)}
	if caller, _, _ := strings.Cut(name, frame.OwnerPart); caller != "" {
		owner.Caller = statedir.Digest(caller)
	}
	return owner
}
