package client

import (
	"encoding/json"

	"github.com/saucer-mcp/saucer/internal/mcp/watch"
)

// Watch returns what the server says that it has for a person.
func (h Hello) Watch() watch.Offer {
	var offer watch.Offer
	if json.Unmarshal(h.experimental(watch.Capability), &offer) != nil {
		return watch.Offer{}
	}
	return offer
}
