package secure

import (
	"context"
	"crypto/tls"
	"io"
	"net"
	"sync"
	"time"

	"github.com/saucer-mcp/saucer/internal/listener/short"
)

// handshakeRecord is the first byte of every TLS connection, and of no HTTP request.
const handshakeRecord = 0x16

// Beside returns a listener that takes TLS and plain connections on one port. It offers no HTTP/2, so that a call
// has its connection to itself, as it has without TLS.
func Beside(listener net.Listener, config *tls.Config) net.Listener {
	l := &beside{Listener: listener, config: config, sorted: make(chan accepted)}
	l.life, l.end = context.WithCancel(context.Background())
	l.start = sync.OnceFunc(func() { go l.accept() })
	return l
}

type beside struct {
	net.Listener
	config *tls.Config
	start  func()
	sorted chan accepted

	life context.Context
	end  context.CancelFunc
}

type accepted struct {
	conn net.Conn
	err  error
}

func (l *beside) Accept() (net.Conn, error) {
	l.start()
	select {
	case next := <-l.sorted:
		return next.conn, next.err
	case <-l.life.Done():
		return nil, net.ErrClosed
	}
}

func (l *beside) Close() error {
	l.end()
	return l.Listener.Close()
}

// accept waits for no client's first byte, so that a silent one holds up no other.
func (l *beside) accept() {
	for l.life.Err() == nil {
		conn, err := l.Listener.Accept()
		if err == nil {
			go l.sort(conn)
		} else {
			l.offer(accepted{err: err})
		}
	}
}

func (l *beside) offer(next accepted) (taken bool) {
	select {
	case l.sorted <- next:
		return true
	case <-l.life.Done():
		return false
	}
}

func (l *beside) sort(conn net.Conn) {
	first := make([]byte, 1)
	_ = conn.SetReadDeadline(time.Now().Add(patience))
	stop := context.AfterFunc(l.life, func() { _ = conn.Close() })
	_, err := io.ReadFull(conn, first)
	stop()
	_ = conn.SetReadDeadline(time.Time{})

	whole := short.Rewound(conn, first)
	if first[0] == handshakeRecord {
		whole = tls.Server(whole, l.config)
	}
	if err != nil || !l.offer(accepted{conn: whole}) {
		_ = conn.Close()
	}
}
