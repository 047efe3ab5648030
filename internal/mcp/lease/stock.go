package lease

import "encoding/json"

// The broker's routes for the operator, which need the File's Token.
const (
	// DemandPath takes a GET, and answers with a Demand. With ?after=VERSION it first waits, for up to
	// 30 seconds, until the Demand has another Version. News of a new lease comes a moment late, unless a holder waits.
	DemandPath = "/v1/demand"
	// StockPath, followed by a pool's name, takes a PUT of a Stock, and answers with the PoolDemand that follows
	// from it. A pool that is not in the broker's File yet gets 404.
	StockPath = "/v1/stock/"
	// CatalogPath, followed by a pool's name, takes a GET or a PUT of a Catalog.
	CatalogPath = "/v1/catalogs/"
)

// Stock is the operator's word on a pool.
type Stock struct {
	// Revision is the only one whose pods get new leases.
	Revision string `json:"revision"`
	Warm     int    `json:"warm"`
	Max      int    `json:"max"`
	// Pods are all that exist or may exist, and are not being deleted. A pod that leaves this list is lost.
	Pods []Pod `json:"pods"`
	// Trouble, if set, is why pods do not come. Waiting holders are told.
	Trouble string `json:"trouble,omitempty"`
	// GoneHolders are those of PoolDemand.HolderPods that have ended.
	GoneHolders []string `json:"gone_holders,omitempty"`
}

// Pod is one of a pool's pods, as the API server has it. No two ever have one name.
type Pod struct {
	Name     string `json:"name"`
	Revision string `json:"revision"`
	// URL is its gate's, once it has an address.
	URL string `json:"url,omitempty"`
	// Started says that its gate has run at some time, and Ready that it passes its probes.
	Started bool `json:"started,omitempty"`
	Ready   bool `json:"ready,omitempty"`
}

// Demand is the broker's word on its pools.
type Demand struct {
	// Version changes with all the rest, and no other broker has had it.
	Version string                `json:"version"`
	Pools   map[string]PoolDemand `json:"pools"`
}

// PoolDemand is the broker's word on one pool.
type PoolDemand struct {
	// Stocked is true once this broker has been given a Stock. Until then, Wanted and Spent are empty.
	Stocked bool `json:"stocked,omitempty"`
	// Wanted is how many of the pool's pods should not be Spent. It is at most Stock.Max.
	Wanted int `json:"wanted,omitempty"`
	// Spent names the pods to delete: no others may be.
	Spent []string `json:"spent,omitempty"`
	// HolderPods has the Holder.Pod of each lease that has one.
	HolderPods []string `json:"holder_pods,omitempty"`
	// Catalog is the Revision of the Catalog that the broker has, if it has one.
	Catalog string `json:"catalog,omitempty"`
	// Why is the word of a gate that is Unready, if there is one.
	Why string `json:"why,omitempty"`
	Counts
}

// Counts sum up a pool. Unready are pods that are starting, and devices that are away or being tidied.
type Counts struct {
	Free    int `json:"free"`
	Held    int `json:"held"`
	Unready int `json:"unready"`
	Waiting int `json:"waiting"`
}

// Catalog is what a pool's server says of itself. The broker lists tools from it, so that this takes no pod.
type Catalog struct {
	Revision string `json:"revision"`
	// Parts has the whole server under "".
	Parts map[string]Listing `json:"parts"`
}

// Listing is a server's handshake, its tools and its content.
type Listing struct {
	Name         string            `json:"name"`
	Version      string            `json:"version"`
	Protocol     string            `json:"protocol"`
	Capabilities json.RawMessage   `json:"capabilities"`
	Tools        []json.RawMessage `json:"tools"`
	Instructions string            `json:"instructions,omitempty"`
	// Content has the lists that have been learnt, by their ContentKind's Member.
	Content map[string]Content `json:"content,omitempty"`
}
