//go:build chaos

package chaos

import (
	"context"
	"io"
	"net"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	. "github.com/onsi/gomega"
)

// damage is what a cable does to the connection on which it sees an action's fault.
type damage struct {
	// inReply waits for the action's echo. midway lets the bytes through that come before it.
	inReply, midway, silent bool
}

var damages = map[fault]damage{
	cutBefore:       {},
	cutMidRequest:   {midway: true},
	silenceBefore:   {silent: true},
	cutAfter:        {inReply: true},
	cutMidReply:     {inReply: true, midway: true},
	silence:         {inReply: true, silent: true},
	silenceMidReply: {inReply: true, midway: true, silent: true},

	dropBefore:   {},
	dropAfter:    {inReply: true},
	dropMidReply: {inReply: true, midway: true},
}

var faultyAction = regexp.MustCompile(`"number":\d+,"server":"([^"]+)","fault":"([^"]+)"`)

// cable carries TCP to one program, at an address that outlasts the program's process.
type cable struct {
	address string
	journal journal
	// faults are those that it causes, and silence is how long it keeps a dead connection open.
	faults  []fault
	silence time.Duration
	// struck has the actions that have met their fault, since they or their replies may rightly come again.
	struck sync.Map
	// armed is the action whose fault meets the next bytes, on a cable that carries TLS and so cannot read them.
	armed atomic.Pointer[action]

	mu       sync.Mutex
	listener net.Listener
	// live ends with the connections that are open now.
	live context.Context
	cut  context.CancelFunc
}

// plug connects the cable to a server. Until then, and after unplug, connections are refused.
func (c *cable) plug(target string) {
	var listener net.Listener
	// An outgoing connection may have borrowed the port.
	Eventually(func() (err error) {
		listener, err = net.Listen("tcp", c.address)
		return err
	}, patience).Should(Succeed())
	c.cutAll()
	c.listener = listener
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			go c.carry(near, target)
		}
	}()
}

func (c *cable) unplug() { _ = c.listener.Close() }

func (c *cable) cutAll() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.cut != nil {
		c.cut()
	}
	c.live, c.cut = context.WithCancel(context.Background())
}

func (c *cable) carry(near net.Conn, target string) {
	defer near.Close()
	far, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	c.mu.Lock()
	ctx, end := context.WithCancel(c.live)
	c.mu.Unlock()
	defer far.Close()
	go func() { defer end(); c.copyUntilFault(far, near, false) }()
	go func() { defer end(); c.copyUntilFault(near, far, true) }()
	<-ctx.Done()
}

// copyUntilFault loses the bytes that name a fault, as a request's arguments and their echo do, and stops there.
func (c *cable) copyUntilFault(to, from net.Conn, isReply bool) {
	for buffer := make([]byte, 16<<10); ; {
		n, err := from.Read(buffer)
		d, at := c.findFault(buffer[:n], isReply)
		if at < 0 {
			if _, failed := to.Write(buffer[:n]); failed != nil || err != nil {
				return
			}
			continue
		}
		// The connection is lost whatever these return.
		if d.midway {
			_, _ = to.Write(buffer[:at])
		}
		if d.silent {
			time.AfterFunc(c.silence, func() { _ = to.Close() })
			_, _ = io.Copy(io.Discard, from)
		}
		return
	}
}

// findFault returns what is to be done to some bytes, and where. That is -1 if they are to pass.
func (c *cable) findFault(piece []byte, isReply bool) (d damage, at int) {
	if a := c.armed.Load(); a != nil && len(piece) > 0 && damages[a.Fault].inReply == isReply {
		if c.armed.CompareAndSwap(a, nil) {
			c.journal.about(a.Server).note(a.Fault, 0)
			return damages[a.Fault], len(piece) / 2
		}
	}
	match := faultyAction.FindSubmatchIndex(piece)
	if match == nil {
		return d, -1
	}
	server, f := string(piece[match[2]:match[3]]), fault(piece[match[4]:match[5]])
	if !slices.Contains(c.faults, f) || damages[f].inReply != isReply {
		return d, -1
	}
	if _, again := c.struck.LoadOrStore(string(piece[match[0]:match[1]]), true); again {
		return d, -1
	}
	c.journal.about(server).note(f, 0)
	return damages[f], match[0]
}
