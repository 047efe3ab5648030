package mcpdoor

import (
	"fmt"
	"net/url"

	"github.com/saucer-mcp/saucer/internal/mcp/server"
)

// Listing is how a client is offered the tools. It is the value of a flag, and its zero value lists them all.
type Listing string

// BySearch lists one tool that finds the others, and one that calls them.
const BySearch Listing = "search"

// ListingUsage describes a flag that sets a Listing.
const ListingUsage = "with the `mode` \"search\", list only a tool that finds tools and one that calls them"

// Set implements pflag.Value.
func (l *Listing) Set(text string) error {
	if Listing(text) != BySearch {
		return fmt.Errorf("tools is %.40q: use %q, or leave it out to list every tool", text, BySearch)
	}
	*l = BySearch
	return nil
}

func (l *Listing) String() string { return string(*l) }

// Type implements pflag.Value.
func (*Listing) Type() string { return "mode" }

func listingIn(address *url.URL) (Listing, error) {
	var listing Listing
	for _, text := range address.Query()["tools"] {
		if err := listing.Set(text); err != nil {
			return "", err
		}
	}
	return listing, nil
}

func (l *Listing) of(s *service) server.Service {
	if *l == BySearch {
		return searching{s}
	}
	return s
}
