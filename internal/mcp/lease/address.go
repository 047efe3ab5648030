package lease

import (
	"net/url"

	"github.com/saucer-mcp/saucer/internal/lazy"
)

// Address is the path at which a broker serves a pool to routers, as an MCP server. An entry with such a path in
// its URL is pooled. So mcp.yaml needs no key for that, which a router from before pools would refuse.
type Address struct {
	Pool, Group string
	// Shared is that of the pool's Terms. It tells a router that its commands need no holder.
	Shared bool
	// OnePod says that reset gives each computer a session in its holder's pod, and not a pod. It is not set with Shared.
	OnePod bool
	// Part is empty for all of the server's tools.
	Part string
}

var poolPath = lazy.Regexp(`^/saucer-pools/([a-z0-9.-]+)/([a-z0-9.-]+)(?:/(shared|one-pod))?/mcp(?:/(\w+))?$`)

// AddressAt returns the address that a path stands for, if it is one.
func AddressAt(path string) (Address, bool) {
	match := poolPath.FindStringSubmatch(path)
	if match == nil {
		return Address{}, false
	}
	address := Address{Pool: match[1], Group: match[2], Part: match[4]}
	address.Shared, address.OnePod = match[3] == "shared", match[3] == "one-pod"
	return address, true
}

// AddressIn is AddressAt for a whole URL.
func AddressIn(link string) (Address, bool) {
	parsed, err := url.Parse(link)
	if err != nil {
		return Address{}, false
	}
	return AddressAt(parsed.Path)
}

// Path is the inverse of AddressAt.
func (a Address) Path() string {
	if a.OnePod {
		return a.PoolPath() + "/one-pod" + a.GatePath()
	}
	return a.PoolPath() + a.GatePath()
}

// PoolPath is the start of Path, which all addresses have that lead to the same leases.
func (a Address) PoolPath() string {
	pool := "/saucer-pools/" + a.Pool + "/" + a.Group
	if a.Shared {
		pool += "/shared"
	}
	return pool
}

// GatePath is where a gate serves the same tools.
func (a Address) GatePath() string {
	if a.Part == "" {
		return "/mcp"
	}
	return "/mcp/" + a.Part
}
