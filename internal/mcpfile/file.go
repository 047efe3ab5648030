// Package mcpfile reads and writes mcp.yaml, the file that says which MCP servers an agent's
// commands go to. It is the only part of the data plane that the operator shares.
package mcpfile

import "time"

// File is a whole mcp.yaml. Every list in it keeps the order of the file, which decides between
// tools of the same name.
type File struct {
	Agents []Agent
	// Origin is set for a file that the operator has compiled.
	Origin *Origin `json:"-"`
	// Disabled are the entries that an MCP client's list has switched off. No agent has them.
	Disabled []Server `json:"-"`
}

// Agent is a top-level key: the roots of one agent_name.
type Agent struct {
	Name  string
	Roots []Root
}

// DefaultRoot names the root that serves every root_name without one of its own.
const DefaultRoot = "default"

// Root holds the servers of one root_name.
type Root struct {
	Name           string
	DataCollection []Server
	Action         []Server
}

// Category separates tools that observe from tools that act. Commands call it tool_type.
type Category string

// The categories, as the file and commands spell them.
const (
	DataCollection Category = "data_collection"
	Action         Category = "action"
)

// Type says how a server is reached.
type Type string

// The types of server.
const (
	Local Type = "local"
	HTTP  Type = "http"
	SSE   Type = "sse"
	Stdio Type = "stdio"
)

// The values of keys that an entry leaves out.
const (
	DefaultTimeout        = 6000 * time.Second
	DefaultConnectTimeout = 5 * time.Second
	DefaultMaxConcurrency = 64
)

// Server is one entry of a category, with its variables expanded and its defaults filled in.
type Server struct {
	Namespace string
	Type      Type
	Reset     bool
	StartArgs []string

	// URL comes from the url key, or else from host, port and path.
	URL     string
	Auth    string
	Headers map[string]string
	CAFile  string
	// OAuth is left out of JSON while it is nil, because state directories are named after that JSON.
	OAuth *OAuth `json:",omitempty"`

	Command string
	Env     map[string]string
	Cwd     string

	Timeout        time.Duration
	ConnectTimeout time.Duration
	MaxConcurrency int

	Tools           Filter
	Prefix          string
	SecretArguments map[string]string
	// Exposure is no part of a server's identity.
	Exposure `json:"-"`

	// Listed is set for an entry of an MCP client's list, whose tools also answer to their names without the prefix.
	Listed bool `json:"-"`
	// Relays is set for a root's only entry, where that leads to another router. Its names pass as they are.
	Relays bool `json:"-"`

	// Variables are the names of those that were taken from the environment for start_args, env, headers or the address.
	Variables []string

	// ExpandURL makes Marshal leave the variables in URL for the reader to expand.
	ExpandURL bool

	// Unavailable, when set, is why the server must not be tried: the text of the unavailable
	// key, or a credential's variable that is not set.
	Unavailable string

	// Line is where the entry starts, for messages.
	Line int
	// Origin takes the place of Line in a file that the operator has compiled. It is no part of a server's identity.
	Origin *Origin `json:"-"`
}
