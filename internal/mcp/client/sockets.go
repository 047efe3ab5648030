package client

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/saucer-mcp/saucer/internal/listener/http1"
	"github.com/saucer-mcp/saucer/internal/mcpfile/advice"
)

const (
	dialTimeout    = 5 * time.Second
	maxHeaderBytes = 1 << 20
	// maxIdleSockets is no limit in practice: max_concurrency bounds the sockets that get opened.
	maxIdleSockets = 4096
	// idleTimeout is below the 5 s after which Node and uvicorn hang up. A call that crosses their
	// hanging up, or goes to a host that has vanished, cannot be told from one that ran.
	idleTimeout = 4 * time.Second
)

// dialer's sockets notice within 35 s that the host for which they wait has vanished.
var dialer = &net.Dialer{
	Timeout:         dialTimeout,
	KeepAliveConfig: net.KeepAliveConfig{Enable: true, Idle: 15 * time.Second, Interval: 5 * time.Second, Count: 4},
}

// pool is the sockets that trust one CA.
type pool struct {
	http1.Transport
	caFile     string
	secureGate bool
}

// transport returns what carries the next request, by the CA that the entry names now.
func (w *wire) transport() (http.RoundTripper, error) {
	if w.opts.Transport != nil {
		return w.opts.Transport, nil
	}
	now, old := w.opts.Credentials.load(), w.pool.Load()
	if old != nil && old.caFile == now.caFile && old.secureGate == now.secureGate {
		return old, nil
	}
	general := &http.Transport{
		Proxy:                  proxyFor,
		DialContext:            dialForPieces,
		TLSHandshakeTimeout:    2 * dialTimeout,
		ForceAttemptHTTP2:      true,
		DisableCompression:     true,
		MaxIdleConnsPerHost:    maxIdleSockets,
		IdleConnTimeout:        idleTimeout,
		MaxResponseHeaderBytes: maxHeaderBytes,
		ExpectContinueTimeout:  dialTimeout,
		// A reply that waits for room is not to pile up in the transport.
		HTTP2: &http.HTTP2Config{MaxReceiveBufferPerStream: 512 << 10},
	}
	if w.opts.Direct {
		general.Proxy = nil
	}
	if now.secureGate {
		// A proxy for HTTPS is one for the internet, and cannot reach a pod.
		general.Proxy, general.DialTLSContext = nil, now.dialGate(w.url)
	} else if now.caFile != "" {
		roots, err := ReadRoots(now.caFile)
		if err != nil {
			return nil, &fault{advice.Errorf("%s: %w", advice.CAFile, err), Refused}
		}
		general.TLSClientConfig = &tls.Config{RootCAs: roots}
	}
	next := &pool{Transport: http1.Transport{General: general}, caFile: now.caFile, secureGate: now.secureGate}
	if !w.pool.CompareAndSwap(old, next) {
		return w.transport()
	}
	if old != nil {
		old.CloseIdleConnections()
	}
	return next, nil
}

func (w *wire) closeIdle() {
	if sockets := w.pool.Load(); sockets != nil {
		sockets.CloseIdleConnections()
	}
}

// ReadRoots reads the certificates of a private CA.
func ReadRoots(path string) (*x509.CertPool, error) {
	pem, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("%s holds no PEM certificate", path)
	}
	return roots, nil
}
