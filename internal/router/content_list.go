package router

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/saucer-mcp/saucer/internal/mcp/budget"
	"github.com/saucer-mcp/saucer/internal/mcp/jsonrpc"
	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
	"github.com/saucer-mcp/saucer/internal/router/upstream"
	"github.com/saucer-mcp/saucer/internal/statedir"
)

// listPatience is how long one server may hold up a list.
const listPatience = 15 * time.Second

// ErrForeignCursor refuses a cursor that no Page has had.
var ErrForeignCursor = jsonrpc.Errorf(mcp.INVALID_PARAMS, "the cursor is not from this router: list again without one")

// Page is a page of each of a computer's servers, so that a client which asks only once hears of them all.
type Page struct {
	Items []json.RawMessage
	// Next is the cursor of the next page, or empty. It has the servers' own, which are not for a caller to read.
	Next string
	// Missing says why a server's items are not there.
	Missing []string
}

// cursors are the servers' own, by label. A server that has none has ended its list.
type cursors map[string]*position

// position is where a server's list goes on.
type position struct {
	Cursor string `json:"c"`
	// After stands for the page before, which a server that repeats its cursor may give again.
	After string `json:"a"`
}

func parseCursor(cursor string) (cursors, error) {
	if cursor == "" {
		return nil, nil
	}
	var parsed cursors
	if json.Unmarshal([]byte(cursor), &parsed) != nil || len(parsed) == 0 {
		return nil, ErrForeignCursor
	}
	return parsed, nil
}

func (c cursors) String() string {
	if len(c) == 0 {
		return ""
	}
	text, _ := json.Marshal(c) // Strings always encode.
	return string(text)
}

// serverPage is what one server has answered.
type serverPage struct {
	items []json.RawMessage
	// next is nil at the end of the list.
	next *position
	err  error
}

// List asks a computer's servers for one kind of content, and returns what the caller may use of it.
func (r *Router) List(ctx context.Context, caller Caller, id Computer, kind *Kind, cursor string) (Page, error) {
	from, err := parseCursor(cursor)
	if err != nil {
		return Page{}, err
	}
	id.Owner = caller.Owner()
	for {
		page, err := r.list(ctx, caller, id, kind, from)
		if !errors.Is(err, upstream.ErrRetired) {
			return page, err
		}
	}
}

func (r *Router) list(ctx context.Context, caller Caller, id Computer, kind *Kind, from cursors) (Page, error) {
	v, done, err := r.attachToBrowse(ctx, id)
	if err != nil {
		return Page{}, err
	}
	defer done()

	providers := v.providers()
	pages := make([]serverPage, len(providers))
	var asking sync.WaitGroup
	for i, p := range providers {
		if a, ok := p.having(kind); ok && (from == nil || from[a.label] != nil) {
			asking.Go(func() { pages[i] = r.askForPage(ctx, id, a, kind, from[a.label]) })
		}
	}
	asking.Wait()

	var merged Page
	next, shownTo, size := cursors{}, r.audienceOf(caller), 0
	for i, p := range providers {
		switch err := pages[i].err; {
		case errors.Is(err, upstream.ErrRetired):
			return Page{}, err
		case err != nil:
			merged.Missing = append(merged.Missing, p[0].blame(err))
		case pages[i].next != nil:
			next[p[0].label] = pages[i].next
		}
		for _, definition := range pages[i].items {
			if listed := p.listed(kind, definition, shownTo); listed != nil {
				merged.Items = append(merged.Items, listed)
				size += len(listed)
			}
		}
	}
	merged.Next = next.String()
	if merged.Missing != nil && merged.Items == nil && merged.Next == "" {
		// An empty list would say that there is nothing, when the truth is that nobody answered.
		return Page{}, errors.New(strings.Join(merged.Missing, "\n"))
	}
	if from == nil {
		merged.Missing = append(merged.Missing, unheardAmong(providers, kind)...)
	}
	return merged, budget.From(ctx).Reply(ctx, size)
}

// unheardAmong says why some servers have never answered. They may have only tools, so they fail no list.
func unheardAmong(providers []provider, kind *Kind) []string {
	var causes []string
	for _, p := range providers {
		a, unheard := p.first(func(a attached) bool { return a.mayHave(kind) && !a.has(kind) })
		if unheard && a.shared.state().Err != nil {
			causes = append(causes, a.blame(a.shared.state().Err))
		}
	}
	return causes
}

// attachToBrowse returns a view whose servers have had their first attempt, with the computer's own
// instance of each that has content.
func (r *Router) attachToBrowse(ctx context.Context, id Computer) (view, func(), error) {
	v, done, err := r.attachTried(ctx, id, toList)
	if err != nil || !r.Resets(id) {
		return v, done, err
	}
	defer done()
	return r.attachTried(ctx, id, toBrowse)
}

func (r *Router) attachTried(ctx context.Context, id Computer, why purpose) (view, func(), error) {
	v, done, err := r.attach(id, why)
	if err != nil {
		return nil, nil, err
	}
	err = v.awaitTried(ctx)
	for _, a := range v {
		if a.hasInstances() && err == nil {
			// What the entry has is known from the connection that all its computers share.
			err = attached{mount: a.mount, conn: r.connection(a.shared)}.awaitShared(ctx)
		}
	}
	if err != nil {
		done()
		return nil, nil, err
	}
	return v, done, nil
}

func (a attached) awaitShared(ctx context.Context) error {
	if a.conn == nil {
		return upstream.ErrRetired
	}
	return a.awaitTried(ctx)
}

// listed returns an item's definition as a caller gets it, or nil.
func (p provider) listed(kind *Kind, definition json.RawMessage, shownTo audience) json.RawMessage {
	members := rawjson.ParseObject(definition)
	it := item{kind, members.Text(kind.key)}
	a, shown := p.showing(it, shownTo)
	if !shown || it.name == "" {
		return nil
	}
	if !rawjson.IsString(members.Get("name")) {
		// Clients refuse a whole list for one resource without a name.
		members = members.With("name", rawjson.String(it.name))
	}
	// So they do for a null where a member may only be left out.
	members = members.Without(func(key string) bool { return string(members.Get(key)) == "null" })
	members = rawjson.ParseObject(a.secrets.JSON(members.JSON()))
	it.name = members.Text(kind.key)
	return members.With(kind.key, rawjson.String(it.listedAs(a.label))).JSON()
}

// askForPage takes no lease, wakes no server, and does not wait for one that is down.
func (r *Router) askForPage(ctx context.Context, id Computer, a attached, kind *Kind, from *position) serverPage {
	if a.hasInstances() && a.conn == a.shared.conn.Load() {
		return serverPage{err: r.errBusy()}
	}
	params := rawjson.Object{}
	if from != nil {
		params = params.With("cursor", rawjson.String(from.Cursor))
	}
	// Servers are asked side by side, and a claim has room for one reply at a time.
	claim := r.opts.Budget.Open()
	defer claim.Close()
	reply, err := r.look(budget.With(ctx, claim), id, a, upstream.Call{
		Method:         kind.List,
		Arguments:      params.JSON(),
		Timeout:        min(a.Timeout, listPatience),
		ConnectTimeout: min(a.ConnectTimeout, time.Second),
		Harmless:       true,
		OnlyLooks:      true,
	})
	if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok && refusal.Code == mcp.METHOD_NOT_FOUND {
		return serverPage{} // Many servers with resources have no templates, and some have only those.
	}
	if err != nil {
		return serverPage{err: upstream.CauseOf(err)}
	}

	return pageIn(rawjson.ParseObject(reply), kind, from, a.conn.State().Identity.Stateless())
}

func pageIn(reply rawjson.Object, kind *Kind, from *position, stateless bool) serverPage {
	page := serverPage{items: slices.Collect(rawjson.Items(reply.Get(kind.Member)))}
	cursor := reply.Text("nextCursor")
	if !rawjson.IsString(reply.Get("nextCursor")) || cursor == "" && !stateless {
		return page
	}
	next := position{Cursor: cursor, After: statedir.Digest(string(reply.Get(kind.Member)))[:shortDigits]}
	switch {
	case from == nil || from.Cursor != cursor:
		page.next = &next
	case from.After == next.After:
		page.items = nil
	}
	return page
}
