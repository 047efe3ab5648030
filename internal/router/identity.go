package router

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/saucer-mcp/saucer/internal/mcp/client"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
	"github.com/saucer-mcp/saucer/internal/router/upstream"
	"github.com/saucer-mcp/saucer/internal/statedir"
)

// identity tells which entries share a connection. A connection lasts for as long as its destination
// does. Its credentials only keep it apart from others with that destination, such as a second account's.
type identity struct{ destination, credentials string }

func identityOf(entry mcpfile.Server) identity {
	return identity{destinationOf(entry), credentialsOf(entry)}
}

func destinationOf(entry mcpfile.Server) string {
	where := mcpfile.Server{
		Type: entry.Type, Reset: entry.Reset, Unavailable: entry.Unavailable, URL: client.PlainURL(entry),
		Command: entry.Command, StartArgs: entry.StartArgs, Env: entry.Env, Cwd: entry.Cwd,
	}
	if entry.URL == "" {
		// An address is one server by whatever name. Two names for one program are two processes.
		where.Namespace = entry.Namespace
	}
	for name, value := range entry.Headers {
		if strings.EqualFold(name, "Host") {
			where.Headers = map[string]string{"Host": value}
		}
	}
	return fingerprint(where)
}

func credentialsOf(entry mcpfile.Server) string {
	return fingerprint(mcpfile.Server{
		Auth: entry.Auth, Headers: entry.Headers, CAFile: entry.CAFile, SecretArguments: entry.SecretArguments,
		OAuth: entry.OAuth,
	})
}

func fingerprint(entry mcpfile.Server) string {
	// Strings, numbers and maps of strings always encode, the maps in sorted order.
	encoded, _ := json.Marshal(entry)
	return statedir.Digest(string(encoded))
}

// assignServers gives each of the table's entries its server, which is one of the old table's where it can be.
func (t *table) assignServers(old *table) {
	before := map[identity]*server{}
	for _, m := range old.all {
		before[m.identity] = m.shared
	}
	now := map[identity]*server{}
	assign := func(choose func(*mount) *server) {
		for _, m := range t.all {
			if now[m.identity] == nil {
				if s := choose(m); s != nil {
					now[m.identity] = s
					t.servers[s] = &upstream.Settings{Entry: m.Server}
				}
			}
		}
	}

	assign(func(m *mount) *server { return before[m.identity] })
	// Only the entry that had a session takes it along to new credentials. To another it is not its own.
	assign(func(m *mount) *server {
		was := old.inPlaceOf(m)
		if was == nil || was.identity.destination != m.identity.destination || t.servers[was.shared] != nil {
			return nil
		}
		return was.shared
	})
	assign(func(m *mount) *server {
		fresh := &server{opts: upstream.Options{ListOnly: m.hasInstances()}}
		if was := old.inPlaceOf(m); was != nil {
			// An entry that changes keeps its keys, also while its new server is not up yet.
			fresh.opts.Known = was.shared.state().Tools
		}
		return fresh
	})

	for _, m := range t.all {
		m.shared = now[m.identity]
		settings := t.servers[m.shared]
		if !slices.Contains(settings.Limits, m.MaxConcurrency) {
			settings.Limits = append(settings.Limits, m.MaxConcurrency)
		}
	}
}

// inPlaceOf returns the entry that stands where m does in another version of the file, or nil.
func (t *table) inPlaceOf(m *mount) *mount {
	if root := t.roots[m.root]; root != nil {
		return root.places[m.place]
	}
	return nil
}
