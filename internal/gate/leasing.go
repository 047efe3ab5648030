package gate

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"sync"
	"time"

	"github.com/saucer-mcp/saucer/internal/gate/keep"
	"github.com/saucer-mcp/saucer/internal/gate/tenancy"
	"github.com/saucer-mcp/saucer/internal/listener/problem"
	"github.com/saucer-mcp/saucer/internal/listener/secure"
	"github.com/saucer-mcp/saucer/internal/listener/token"
	"github.com/saucer-mcp/saucer/internal/mcp/lease"
)

const (
	// farewellTimeout is how long a broker that is silent may hold up a gate's exit.
	farewellTimeout = 500 * time.Millisecond
	// collectPatience is how long a router may take over the last reply of a shared lease.
	collectPatience = 2 * time.Minute
)

// Leasing makes a gate one of a pool's, or with Reusable a device's.
type Leasing struct {
	Reusable bool
	// Pool, Pod, Revision and URL are as in a lease.Report. Broker is the URL that they are announced to.
	Pool, Pod, Revision, URL, Broker string
	// BrokerCAFile, if set, has the authorities to trust for the broker. It is read for each connection.
	BrokerCAFile string
	// DialBroker, if set, makes those connections.
	DialBroker secure.Dialer
}

// leased is the part of a gate that lets only a lease's holder act.
type leased struct {
	*tenancy.Tenancy
	opts   Options
	probe  *probe
	keeper *keep.Keeper
	broker *http.Transport
	// sessions are noted only for a device.
	sessions sessions

	cutOff  context.CancelFunc
	running sync.WaitGroup
}

// startLeased stands before proxy, which it gives a keeper.
func startLeased(opts Options, probe *probe, proxy http.Handler) *leased {
	l := &leased{opts: opts, probe: probe, broker: &http.Transport{}}
	l.keeper = keep.New(l.admit(proxy), opts.StateDir)
	mode := opts.Leasing
	if mode.BrokerCAFile != "" {
		l.broker.DialTLSContext = secure.Dial(mode.DialBroker, "", secure.File(mode.BrokerCAFile))
	}
	own := tenancy.Options{
		Pool: mode.Pool, Pod: mode.Pod, Revision: mode.Revision, URL: mode.URL, Reusable: mode.Reusable,
		Server: l, BootID: tenancy.BootID(),
		Store: tenancy.File(filepath.Join(opts.StateDir, "tenancy-"+url.QueryEscape(mode.Pod))),
	}
	if mode.Broker != "" {
		own.Announce = l.announce
	}
	l.Tenancy = tenancy.Open(own)

	ctx, cutOff := context.WithCancel(context.Background())
	l.cutOff = cutOff
	l.running.Go(func() { l.Run(ctx) })
	return l
}

// announce tries each of the server's tokens, since a rotation may reach the broker earlier or later.
func (l *leased) announce(ctx context.Context, report lease.Report) (heard lease.Heard, err error) {
	err = errors.New("no token file holds a token")
	for _, secret := range l.opts.Tokens.Current() {
		broker := lease.Peer{Via: l.broker, URL: l.opts.Leasing.Broker, Token: secret}
		heard, err = lease.Call[lease.Heard](ctx, broker, http.MethodPost, lease.AnnouncePath, report)
		if refusal, ok := errors.AsType[*problem.Document](err); !ok || refusal.Status != http.StatusUnauthorized {
			break
		}
	}
	return heard, err
}

// Ready implements tenancy.Server.
func (l *leased) Ready(ctx context.Context) error {
	l.probe.forgetFailure()
	if _, _, err := l.probe.check(ctx); err != nil {
		return errors.New("its server does not answer MCP: the gate's log has the cause")
	}
	if !l.opts.Leasing.Reusable {
		return nil
	}
	var found problem.Document
	switch status := ask(ctx, l.opts.Upstream, devicePath, http.StatusServiceUnavailable, &found); {
	case status == http.StatusServiceUnavailable:
		return errors.New("its device is away: the server's status has the cause")
	case status == 0 && l.opts.Upstream.ours:
		return errors.New("its server does not say how its device is")
	}
	return nil
}

// Busy implements tenancy.Server.
func (l *leased) Busy(ctx context.Context) bool {
	var busy bool
	ask(ctx, l.opts.Upstream, busyPath, http.StatusOK, &busy)
	return busy
}

// Tidy implements tenancy.Server. All that a shared lease leaves behind is replies that routers have yet to take.
func (l *leased) Tidy(ctx context.Context) error {
	if l.opts.Leasing.Reusable {
		l.sessions.end(ctx, l.opts.Upstream)
		return l.opts.Upstream.tidy(ctx)
	}
	l.keeper.Linger(ctx, time.Now().Add(collectPatience))
	return nil
}

// abandoned reports whether nobody will come back for a reply.
func (l *leased) abandoned() bool {
	cause := l.Report().Ended
	return !l.opts.Leasing.Reusable && (cause == lease.Released || cause == lease.HolderGone)
}

func (l *leased) close() {
	l.cutOff()
	l.running.Wait()
	ctx, cancel := context.WithTimeout(context.Background(), farewellTimeout)
	defer cancel()
	l.Farewell(ctx)
	l.broker.CloseIdleConnections()
}

// caller is what is known of a request before the keeper takes its ticket away.
type caller struct {
	// lease is empty for the server's token.
	lease    string
	ticketed bool
}

type callerKey struct{}

// forward takes a lease's token, or the server's. It refuses no known caller itself, so that each can still
// ask the keeper about its own deliveries.
func (l *leased) forward() http.Handler {
	next := onlyAs(l.opts.OnlyHost, admitted(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		l.keeper.ServeFor(callerOf(r).lease, w, r)
	})))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		found, known := l.Identify(token.Bearer(r))
		if known || l.opts.Tokens.Admit(w, r) != nil {
			who := caller{lease: found.ID, ticketed: hasTicket(r)}
			next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), callerKey{}, who)))
		}
	})
}

func callerOf(r *http.Request) caller {
	who, _ := r.Context().Value(callerKey{}).(caller)
	return who
}

// admit stands between the keeper and the server, where a request is about to run.
func (l *leased) admit(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithCancelCause(r.Context())
		defer cancel(nil)
		r = r.WithContext(ctx)
		if l.showsContentTo(r) {
			next.ServeHTTP(whileUnused{w, l}, r)
			return
		}
		if l.glancesAtDevice(r) {
			l.glance(w, r, next)
			return
		}
		done, err := l.begin(r, cancel)
		ended, gone := errors.AsType[*tenancy.EndedError](err)
		switch {
		case err == nil:
			defer done()
			if l.opts.Leasing.Reusable && callerOf(r).lease != "" {
				l.sessions.note(r)
			}
			next.ServeHTTP(w, r)
		case gone && ended.Finishing && continuesCall(r):
			next.ServeHTTP(w, r)
		case gone:
			refuseWith(http.StatusGone, w, r, fmt.Sprintf("the request did not run: %v", err))
		default:
			refuse(w, r, fmt.Sprintf("the request did not run: %v", err))
		}
	})
}

func (l *leased) begin(r *http.Request, cancel context.CancelCauseFunc) (done func(), err error) {
	switch who := callerOf(r); {
	case who.lease != "":
		return l.Begin(who.lease, who.ticketed || holderActs(r), cancel)
	case !who.ticketed && onlyLists(r):
		return func() {}, nil
	}
	return l.BeginUnleased()
}
