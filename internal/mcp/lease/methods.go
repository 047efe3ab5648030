package lease

import (
	"strings"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
)

// The methods that a broker serves at an Address, beside those that list tools and content. Each may be sent twice.
const (
	// TakeMethod turns a Take into a Taken. It waits in the pool's queue until it is cancelled, and reports
	// why as progress: at once, and at each change.
	TakeMethod mcp.MCPMethod = "dev.saucer/leases/take"
	// FindMethod turns a Holder into a Taken with the Grant that it has, or with nothing. It changes nothing.
	FindMethod mcp.MCPMethod = "dev.saucer/leases/find"
	// CheckMethod turns an End with only its ID into one with a Cause, which stays empty while the lease may last.
	CheckMethod mcp.MCPMethod = "dev.saucer/leases/check"
	// EndMethod takes an End. It ends the lease if that lasts, and makes the broker forget it.
	EndMethod mcp.MCPMethod = "dev.saucer/leases/end"
	// ListMethod gives a List of the Address's group.
	ListMethod mcp.MCPMethod = "dev.saucer/leases/list"
)

// WithdrawnCode is that of the JSON-RPC error for a Take whose waiting an EndMethod has ended.
const WithdrawnCode = 4100

// Take asks for a holder's lease: the one that it has, or else a new one.
type Take struct {
	Holder Holder `json:"holder"`
	// After, if set, is a lease that the holder knows to have ended. It counts as an EndMethod.
	After string `json:"after,omitempty"`
	// Waited gives a holder its place in the queue back, after the broker has restarted.
	Waited time.Duration `json:"waited,omitempty"`
}

// Taken has one of its fields.
type Taken struct {
	Grant *Grant `json:"grant,omitempty"`
	// Ended is the holder's last lease, if that was neither released nor shared. Every Take gets this answer
	// until an EndMethod says that the holder knows.
	Ended *End `json:"ended,omitempty"`
}

// Grant is a lease and the way to its pod.
type Grant struct {
	Lease
	Place
	// Token is what the gate takes calls with. It opens nothing else, and nothing after the lease.
	Token string `json:"token"`
	// TLS says that the gate also serves TLS at its URL's address, under the secure.Name of its Server.
	TLS bool `json:"tls,omitempty"`
	// CAFile is a router's own note of whom it trusts for that. Without one it uses the URL as it is.
	CAFile string `json:"ca_file,omitempty"`
}

// ForAnyRouter returns the grant with a plain URL, which is all that a port-forward or an older router can use.
func (g Grant) ForAnyRouter() *Grant {
	if address, secured := strings.CutPrefix(g.URL, "https://"); secured {
		g.URL, g.TLS = "http://"+address, true
	}
	return &g
}

// Trusting returns the grant as it is for a router that has trusted caFile for the broker, if anything.
func (g Grant) Trusting(caFile string) *Grant {
	g.CAFile = ""
	if address, plain := strings.CutPrefix(g.URL, "http://"); plain && g.TLS && caFile != "" {
		g.URL, g.CAFile = "https://"+address, caFile
	}
	return &g
}

// Place is where a gate is.
type Place struct {
	// Server is the MCPServer's name. Pod is empty for a device, which is reached through its Service.
	Server string `json:"server"`
	Pod    string `json:"pod,omitempty"`
	// URL has no path.
	URL string `json:"url"`
}

// List has the leases in the order of their start, and then the queue.
type List struct {
	Leases []Listed `json:"leases"`
	// Health is nil from an older broker.
	Health *Health `json:"health,omitempty"`
}

// Health sums up a whole pool, whichever groups hold its pods.
type Health struct {
	Counts
	Farm bool `json:"farm,omitempty"`
	// Max is the most pods that it may have, or a farm's number of devices.
	Max int `json:"max"`
	// Fault, if set, is why pods do not come, or why a device is away.
	Fault string `json:"fault,omitempty"`
}

// Listed is a lease, or a holder that waits for one.
type Listed struct {
	// Lease has no ID while its holder waits, and Since is then when that began.
	Lease
	Place
	// Position counts from 1 in the queue, and is otherwise zero.
	Position int `json:"position,omitempty"`
	// Why is set with Position.
	Why string `json:"why,omitempty"`
	// Ended is set for a lease whose holder has yet to learn of its end.
	Ended Cause `json:"ended,omitempty"`
}
