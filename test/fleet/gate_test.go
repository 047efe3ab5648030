package fleet

import (
	"crypto/tls"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/saucer-mcp/saucer/controllers/render"
	"github.com/saucer-mcp/saucer/internal/mcp/lease"
)

const (
	// gateIP is that of every pod. A gate's port is given, so it takes a loopback address of its own.
	gateIP = "127.80.10.1"
	// pollHold is how long the broker holds a request for a demand that has not changed.
	pollHold = 30 * time.Second
)

// gate answers for every pod's gate, and for a broker whose pools nobody leases from.
type gate struct {
	*httptest.Server
	// certificates has those of the running pods, by each of their names, and revisions that of each pool.
	certificates, revisions sync.Map
	demand                  lease.Demand
}

func startGate(servers []server) *gate {
	g := &gate{demand: lease.Demand{Version: "1", Pools: map[string]lease.PoolDemand{}}}
	for _, s := range servers {
		if s.variety().pooled {
			g.demand.Pools[s.name()] = lease.PoolDemand{}
		}
	}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /v1/status", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"name": "linux", "version": "1", "protocol": "2025-11-25",
			"tools": [{"name": "execute_command"}, {"name": "get_system_info", "read_only": true}]}`)
	})
	routes.HandleFunc("GET "+lease.DemandPath, g.serveDemand)
	routes.HandleFunc("PUT "+lease.StockPath+"{pool}", g.serveStock)
	routes.HandleFunc("GET "+lease.CatalogPath+"{pool}", g.serveCatalog)
	listener := tls.NewListener(must(net.Listen("tcp", net.JoinHostPort(gateIP, "8010"))), &tls.Config{
		GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
			found, _ := g.certificates.Load(hello.ServerName)
			pair, _ := found.(*tls.Certificate) // Without one, the handshake fails.
			return pair, nil
		},
	})
	g.Server = &httptest.Server{Listener: listener, Config: &http.Server{Handler: routes}}
	g.Start()
	return g
}

// mount takes the certificate that a Secret holds for some pods, if any.
func (g *gate) mount(secret *corev1.Secret) {
	if certified := render.CertifiedIn(secret); certified.Trusted != "" {
		pair := must(tls.X509KeyPair(certified.Certificate, certified.Key))
		for _, name := range pair.Leaf.DNSNames {
			g.certificates.Store(name, &pair)
		}
	}
}

func (g *gate) serveDemand(w http.ResponseWriter, r *http.Request) {
	if r.URL.Query().Get("after") == g.demand.Version {
		select {
		case <-r.Context().Done():
		case <-time.After(pollHold):
		}
	}
	_ = json.NewEncoder(w).Encode(g.demand)
}

func (g *gate) serveStock(w http.ResponseWriter, r *http.Request) {
	var stock lease.Stock
	if err := json.NewDecoder(r.Body).Decode(&stock); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	g.revisions.Store(r.PathValue("pool"), stock.Revision)
	demand := lease.PoolDemand{Stocked: true, Wanted: stock.Warm, Catalog: stock.Revision}
	for _, pod := range stock.Pods {
		if pod.Ready {
			demand.Free++
		}
	}
	_ = json.NewEncoder(w).Encode(demand)
}

func (g *gate) serveCatalog(w http.ResponseWriter, r *http.Request) {
	found, _ := g.revisions.Load(r.PathValue("pool"))
	revision, _ := found.(string)
	_ = json.NewEncoder(w).Encode(lease.Catalog{Revision: revision, Parts: map[string]lease.Listing{"": {
		Name: "pooled", Version: "1", Protocol: "2025-11-25", Capabilities: json.RawMessage(`{"tools": {}}`),
		Tools: []json.RawMessage{json.RawMessage(`{"name": "execute_command", "inputSchema": {"type": "object"}}`)},
	}}})
}
