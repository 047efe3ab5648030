package broker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/saucer-mcp/saucer/internal/broker/books"
	"github.com/saucer-mcp/saucer/internal/mcp/client"
	"github.com/saucer-mcp/saucer/internal/mcp/lease"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
)

// learnTimeout leaves time for a stdio server that is started for the listing.
const learnTimeout = time.Minute

// learn lists the tools and the content of a gate's server, and of each of its parts.
func (b *Broker) learn(order *books.Order) {
	ctx, cancel := context.WithTimeout(b.life, learnTimeout)
	defer cancel()
	parts := map[string]lease.Listing{}
	content := &contentLearner{log: b.log.With("server", order.Server), room: maxContentBytes, patience: contentPatience}
	for _, part := range append([]string{""}, order.Parts...) {
		listing, err := b.list(ctx, order, part, content)
		if err != nil {
			// Its words reach a resource's status, so they must not be the server's, which may hold secrets.
			cause := fmt.Errorf("listing the tools of MCPServer %s failed: %s", order.Server, client.Account(err))
			b.with(func() { b.books.Failed(order, cause) })
			return
		}
		parts[part] = listing
	}
	b.with(func() { b.books.Learnt(order, parts) })
}

func (b *Broker) list(
	ctx context.Context, order *books.Order, part string, content *contentLearner,
) (lease.Listing, error) {
	url := order.URL + lease.Address{Part: part}.GatePath()
	entry := mcpfile.Server{Namespace: order.Server, Type: mcpfile.HTTP, URL: url}
	opts := client.Options{Log: b.log, Transport: b.gates.to(order.Server)}
	var conn *client.Conn
	err := errNoToken
	for _, entry.Auth = range order.Tokens {
		conn, err = client.Connect(ctx, entry, opts, client.Offer{})
		if !errors.Is(err, client.ErrUnauthorized) {
			break
		}
	}
	if err != nil {
		return lease.Listing{}, err
	}
	defer conn.Close()
	hello := conn.Hello()
	listing := lease.Listing{
		Name: hello.Name, Version: hello.Version, Protocol: hello.Protocol, Capabilities: hello.Capabilities,
	}
	listing.Tools, err = conn.ListTools(ctx)
	if err != nil {
		return listing, err
	}
	listing.Instructions = content.instructions(hello)
	if order.WithContent {
		listing.Content = content.lists(ctx, conn, listing)
	}
	return listing, nil
}
