package short

import (
	"crypto/tls"
	"errors"
	"net"
	"sync"
)

// handover is the listener from which net/http takes the connections that are left to it.
type handover struct {
	net.Listener
	conns  chan net.Conn
	closed chan struct{}
	close  func()
}

func newHandover(listener net.Listener) *handover {
	h := &handover{Listener: listener, conns: make(chan net.Conn), closed: make(chan struct{})}
	h.close = sync.OnceFunc(func() { close(h.closed) })
	return h
}

func (h *handover) Accept() (net.Conn, error) {
	select {
	case next := <-h.conns:
		return next, nil
	case <-h.closed:
		return nil, net.ErrClosed
	}
}

func (h *handover) Close() error {
	h.close()
	return nil
}

// give passes on a connection with what has been read of it.
func (h *handover) give(socket net.Conn, unread []byte) {
	if secured, ok := socket.(*tls.Conn); ok && len(unread) > 0 {
		socket = &securedRewound{rewound{socket, unread}, secured}
	} else if len(unread) > 0 {
		socket = Rewound(socket, unread)
	}
	select {
	case h.conns <- socket:
	case <-h.closed:
		_ = socket.Close()
	}
}

// Rewound returns a connection with the bytes that were read of it put back.
func Rewound(socket net.Conn, unread []byte) net.Conn { return &rewound{socket, unread} }

// Beneath returns the socket under TLS and Rewound.
func Beneath(conn net.Conn) net.Conn {
	if wrapper, ok := conn.(interface{ NetConn() net.Conn }); ok {
		return Beneath(wrapper.NetConn())
	}
	return conn
}

type rewound struct {
	net.Conn
	unread []byte
}

func (c *rewound) Read(p []byte) (int, error) {
	if len(c.unread) == 0 {
		c.unread = nil
		return c.Conn.Read(p)
	}
	n := copy(p, c.unread)
	c.unread = c.unread[n:]
	return n, nil
}

// NetConn returns the connection beneath.
func (c *rewound) NetConn() net.Conn { return c.Conn }

// CloseWrite lets net/http end a refusal without a reset.
func (c *rewound) CloseWrite() error {
	if socket, ok := c.Conn.(interface{ CloseWrite() error }); ok {
		return socket.CloseWrite()
	}
	return errors.ErrUnsupported
}

type securedRewound struct {
	rewound
	secured *tls.Conn
}

// ConnectionState is where net/http gets Request.TLS from.
func (c *securedRewound) ConnectionState() tls.ConnectionState { return c.secured.ConnectionState() }
