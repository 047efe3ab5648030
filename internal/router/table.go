package router

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/saucer-mcp/saucer/internal/mcpfile"
	"github.com/saucer-mcp/saucer/internal/mcpfile/advice"
	"github.com/saucer-mcp/saucer/internal/router/leases"
	"github.com/saucer-mcp/saucer/internal/router/upstream"
	"github.com/saucer-mcp/saucer/internal/suggest"
)

// ErrNoComputer is in the chain of the error for an agent or root that the file lacks.
var ErrNoComputer = errors.New("no such computer")

type noComputerError string

func (e noComputerError) Error() string        { return string(e) }
func (e noComputerError) Is(target error) bool { return target == ErrNoComputer }

// table is one version of the file, with its servers. It never changes.
type table struct {
	file  *mcpfile.File
	roots map[rootKey]*root
	// all has the entries of every root, in the order of the file.
	all     []*mount
	servers map[*server]*upstream.Settings
}

type rootKey struct{ agent, root string }

// root is the servers of a root in the order of lookup: data_collection, then action.
type root struct {
	mounts []*mount
	places map[string]*mount
	// resets is true where some server is a computer's own.
	resets bool
	// holds is true where some entry has reset, and leases where some entry gives each holder a pod.
	holds, leases bool
	// shared is the view of all its computers where none is, from its first use on.
	shared atomic.Pointer[view]
}

// mount is one entry of the file.
type mount struct {
	mcpfile.Server
	category mcpfile.Category
	root     rootKey
	// place tells the entry from the others of its root, in every version of the file.
	place string
	// label is in the names of its resources and prompts.
	label    string
	identity identity
	shared   *server
	secrets  secrets
	offer    mcpfile.Offer
	// pool is set for a pooled server. Its Broker is not, since that is the connection of shared.
	pool        *leases.Pool
	formerPools []formerPool
}

// hasInstances reports whether each computer has a connection of its own to the entry's URL or program.
func (m *mount) hasInstances() bool { return m.Reset && m.pool == nil }

// isLeased reports whether each holder has a pod of its own.
func (m *mount) isLeased() bool { return m.pool != nil && !m.pool.Shared }

// resetsLease reports whether each of a holder's computers has a lease, at an entry that has a pool.
func (m *mount) resetsLease() bool { return m.Reset && !m.pool.OnePod }

// keepsSessionState reports whether a computer's state is in a session of this very router.
func (m *mount) keepsSessionState() bool { return m.Reset && !m.isLeased() }

func newTable(file *mcpfile.File, old *table, poolOf func(mcpfile.Server) *leases.Pool) *table {
	t := &table{file: file, roots: map[rootKey]*root{}, servers: map[*server]*upstream.Settings{}}
	for _, agent := range file.Agents {
		for _, declared := range agent.Roots {
			key := rootKey{agent.Name, declared.Name}
			built, namesakes := &root{places: map[string]*mount{}}, map[string]int{}
			for _, category := range mcpfile.Categories {
				for _, entry := range declared.Servers(category) {
					m := &mount{Server: entry, category: category, root: key, identity: identityOf(entry), pool: poolOf(entry)}
					name := toolKey(category, entry.Namespace)
					namesakes[name]++
					m.place = fmt.Sprint(namesakes[name], " ", name)
					m.label = m.labelAmong(built.mounts)
					m.offer = mcpfile.Offer{Namespace: m.Namespace, Category: category, Tools: m.Tools}
					m.offer.AlsoActs = category == mcpfile.DataCollection && slices.ContainsFunc(declared.Action, m.sameServer)
					built.mounts = append(built.mounts, m)
					built.places[m.place] = m
					built.resets = built.resets || m.hasInstances()
					built.holds = built.holds || m.Reset
					built.leases = built.leases || m.isLeased()
				}
			}
			t.roots[key] = built
			t.all = append(t.all, built.mounts...)
		}
	}
	t.assignServers(old)
	return t
}

func (m *mount) sameServer(other mcpfile.Server) bool {
	if m.Type == mcpfile.Local || m.Unavailable != "" {
		return other.Type == m.Type && other.Namespace == m.Namespace
	}
	// One program with other variables, or in another folder, is another server: a second database, say.
	return other.URL == m.URL && other.Command == m.Command && slices.Equal(other.StartArgs, m.StartArgs) &&
		other.Cwd == m.Cwd && maps.Equal(other.Env, m.Env)
}

// resolve finds the root that serves a computer.
func (t *table) resolve(id Computer) (*root, error) {
	agent, ok := t.file.Agent(id.Agent)
	if !ok {
		names := make([]string, len(t.file.Agents))
		for i, a := range t.file.Agents {
			names[i] = a.Name
		}
		lead := advice.File.For(t.file.Origin) + " has"
		return nil, noComputerError(fmt.Sprintf("unknown agent %.100q%s", id.Agent, hint(id.Agent, names, lead)))
	}
	declared, ok := agent.Root(id.Root)
	if !ok {
		names := make([]string, len(agent.Roots))
		for i, r := range agent.Roots {
			names[i] = r.Name
		}
		return nil, noComputerError(fmt.Sprintf("agent %q has no root %.100q and no %q%s",
			agent.Name, id.Root, mcpfile.DefaultRoot, hint(id.Root, names, "it has")))
	}
	return t.roots[rootKey{agent.Name, declared.Name}], nil
}

// hint offers the nearest names, or else all of them if they are few.
func hint(word string, known []string, lead string) string {
	const few = 12
	if near := suggest.DidYouMean(word, known); near != "" || len(known) > few {
		return near
	}
	if len(known) == 0 {
		return "; " + lead + " none"
	}
	return "; " + lead + " " + strings.Join(known, ", ")
}
