package router

import (
	"slices"

	"github.com/saucer-mcp/saucer/internal/mcpfile"
	"github.com/saucer-mcp/saucer/internal/router/upstream"
)

// AgentStatus is an agent of the file in force.
type AgentStatus struct {
	Name  string       `json:"name"`
	Roots []RootStatus `json:"roots"`
}

// RootStatus is a root and the state of its servers.
type RootStatus struct {
	Name       string         `json:"name"`
	Servers    []ServerStatus `json:"servers"`
	Collisions []Collision    `json:"collisions,omitempty"`
}

// ServerStatus is the state of one entry. For a reset entry it tells how its discovery went.
type ServerStatus struct {
	Namespace string           `json:"namespace"`
	ToolType  mcpfile.Category `json:"tool_type"`
	Type      mcpfile.Type     `json:"type"`
	State     upstream.Phase   `json:"state"`
	LastError string           `json:"last_error,omitempty"`
	Tools     int              `json:"tools"`
	Name      string           `json:"server_name,omitempty"`
	Version   string           `json:"server_version,omitempty"`
	Protocol  string           `json:"protocol_version,omitempty"`
	Warning   string           `json:"warning,omitempty"`
	// UnmatchedAllow and UnmatchedDeny are the entry's patterns that match none of the tools that its server has listed.
	UnmatchedAllow []string `json:"unmatched_allow,omitempty"`
	UnmatchedDeny  []string `json:"unmatched_deny,omitempty"`
}

// AgentServerStatus is how the router stands with the Agent Server that it joins.
type AgentServerStatus struct {
	URL       string `json:"url"`
	ClientID  string `json:"client_id"`
	Connected bool   `json:"connected"`
	// LastError stays after the device has reconnected.
	LastError string `json:"last_error,omitempty"`
}

// Status describes every agent, root and server, in the order of the file.
func (r *Router) Status() []AgentStatus {
	t := r.table.Load()
	agents := make([]AgentStatus, len(t.file.Agents))
	for i, agent := range t.file.Agents {
		agents[i] = AgentStatus{Name: agent.Name, Roots: make([]RootStatus, len(agent.Roots))}
		for j, declared := range agent.Roots {
			root := t.roots[rootKey{agent.Name, declared.Name}]
			servers := make([]ServerStatus, len(root.mounts))
			for k, m := range root.mounts {
				servers[k] = m.status()
			}
			agents[i].Roots[j] = RootStatus{Name: declared.Name, Servers: servers, Collisions: root.collisions()}
		}
	}
	return agents
}

func (m *mount) status() ServerStatus {
	state := m.shared.state()
	status := ServerStatus{
		Namespace: m.Namespace,
		ToolType:  m.category,
		Type:      m.Type,
		State:     state.Phase,
		Name:      m.secrets.Text(state.Identity.Name),
		Version:   m.secrets.Text(state.Identity.Version),
		Protocol:  state.Identity.Protocol,
	}
	for range m.offered(state.Tools) {
		status.Tools++
	}
	if state.Listed {
		var names []string
		for _, tool := range state.Tools.List() {
			names = append(names, tool.Name)
		}
		unmatched := m.Tools.Unmatched(names)
		status.UnmatchedAllow, status.UnmatchedDeny = unmatched.Allow, unmatched.Deny
	}
	if state.Err != nil {
		status.LastError = m.blame(state.Err)
	}
	status.Warning = m.secrets.Text(state.Tools.Faults())
	if m.hasInstances() && state.Listed && !state.Identity.Resettable {
		status.Warning = "it cannot be reset: it keeps neither MCP sessions nor Saucer-Instance apart, so computers share its state"
	}
	return status
}

// Tried reports whether every server has had its first attempt.
func (r *Router) Tried() bool {
	return !r.anyEntry(func(m *mount) bool { return !m.shared.state().Tried })
}

// Answering reports whether every server is ready, but for those that no wait will bring. The answer can
// change with time alone.
func (r *Router) Answering() bool { return !r.anyEntry(r.awaits) }

// Offers reports whether any root is known to have a tool of that name.
func (r *Router) Offers(name string) bool {
	return r.anyEntry(func(m *mount) bool { return m.tool(m.shared.state().Tools, name) != nil })
}

func (r *Router) anyEntry(holds func(*mount) bool) bool {
	return slices.ContainsFunc(r.table.Load().all, holds)
}

// FileErrorFor says why a file on disk is not in force, as far as a caller may know. problem may be nil.
func FileErrorFor(caller Caller, problem func() error) string {
	if problem == nil {
		return ""
	}
	switch err := problem(); {
	case err == nil:
		return ""
	case caller.Proof != "": // It can quote the policy.
		return "a changed file is not in force: the router's log says why"
	default:
		return err.Error()
	}
}
