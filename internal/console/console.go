// Package console serves the page on which a person watches agents' computers, takes them over and answers
// approvals. It stands between that page and the routers: it has their tokens, and the page has only a session.
package console

import (
	"context"

	"github.com/saucer-mcp/saucer/internal/door/httpdoor"
)

// Source is one router that the page shows.
type Source struct {
	// ID is one step of a path, so it has no slash. Profile and Pod are for the person to read.
	ID, Profile, Pod string
	// Client has the URL, the token and its renewal, and the transport.
	Client *httpdoor.ResumingClient
}

// Options say what a console shows.
type Options struct {
	// Sources is asked again every few seconds while a page is open. It lists the routers in the order of preference
	// for screens and tools. A source with a known ID keeps its stream. After an error the known ones stay.
	Sources func(context.Context) (sources []Source, notes []string, err error)
	// Cluster, if set, is asked as often.
	Cluster func(context.Context) (Cluster, error)
}

// Cluster is what Kubernetes says of a namespace's profiles.
type Cluster struct {
	Namespace string    `json:"namespace"`
	Profiles  []Profile `json:"profiles"`
}

// Profile is the health of a ComputerProfile.
type Profile struct {
	Name    string   `json:"name"`
	Ready   bool     `json:"ready"`
	Cause   string   `json:"cause"`
	Servers []Server `json:"servers"`
}

// Server is the health of an MCPServer.
type Server struct {
	Name  string `json:"name"`
	Type  string `json:"type"`
	Ready bool   `json:"ready"`
	Cause string `json:"cause"`
}
