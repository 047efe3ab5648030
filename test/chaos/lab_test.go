//go:build chaos

package chaos

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// stateDir has the state of all routers and gates.
const stateDir = "state"

// lab is a router with its servers.
type lab struct {
	scenario
	// caller speaks to the router that nothing disturbs, and keyed to the one that takes batches with a key.
	*caller
	keyed     *caller
	replica   *host
	dir, self string
	journal   journal
	hosts     map[string]*host
	devices   []*host
	policy    policyFile
	running   sync.WaitGroup
	// stop returns when every process has ended, so that nothing can run later.
	stop func()
	// sent is the number of the last action. Some before and after the plan are not in it.
	sent int

	editing sync.Mutex
	version int
	// edits and rotations count the changes to each server's entry.
	edits, rotations map[string]int

	mu      sync.Mutex
	results []Result
	// repeats are the results that a second replica gave for the same actions.
	repeats []Result
	// seen are the violations in replies and logs.
	seen []Violation
}

// dirInMemory is for routers and gates, whose syncs a disk would make the slowest part of a run. No fault here
// is a loss of power, so no check depends on them.
func dirInMemory() string {
	dir, err := os.MkdirTemp("/dev/shm", "saucer-chaos-")
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(os.RemoveAll, dir)
	return dir
}

// newLab starts the router while the first twin is away.
func newLab(sc scenario) *lab {
	self, err := os.Executable()
	Expect(err).NotTo(HaveOccurred())
	dir := dirInMemory()
	GinkgoT().Setenv("XDG_STATE_HOME", filepath.Join(dir, stateDir))
	l := &lab{
		scenario: sc, dir: dir, self: self, journal: openJournal(dir),
		hosts: map[string]*host{}, edits: map[string]int{}, rotations: map[string]int{},
	}
	ctx, cancel := context.WithCancel(context.Background())
	l.stop = func() { cancel(); l.running.Wait() }
	DeferCleanup(l.stop)

	if sc.ruled {
		l.issueCertificate()
		l.writePolicy()
	}
	for _, s := range sc.subjects {
		l.writeToken(s.name)
		if s.transport != stdio || s.gated {
			l.hosts[s.name] = l.startServer(ctx, s)
		}
	}
	if first := l.hosts[firstTwin]; first != nil {
		first.unplug()
	}
	l.writeFile()
	l.startRouter(ctx)
	l.keyed = l.caller
	if sc.replicated {
		l.startReplica(ctx)
	}
	return l
}

func (l *lab) newCable(faults []fault) *cable {
	return &cable{journal: l.journal, faults: faults, silence: l.silence}
}

func (l *lab) recorder(ctx context.Context, s subject) launcher {
	return func(string) *process { return start(ctx, l.inspector(s.name), l.self, asRecorder, s.name, l.dir) }
}

func (l *lab) startServer(ctx context.Context, s subject) *host {
	if s.leased {
		return l.startFarm(ctx, s)
	}
	recorder := l.recorder(ctx, s)
	if !s.gated {
		return startHost(ctx, &l.running, l.newCable(ofCables), recorder)
	}
	// A router that is killed leaves its process behind.
	upstream := []string{"--max-processes=256", "--idle-timeout=15s", "--", l.self, asRecorder, s.name, l.dir}
	if s.transport != stdio {
		server := "--upstream=http://" + startHost(ctx, &l.running, l.newCable(nil), recorder).address
		upstream = []string{server + "/mcp"}
		if s.transport == sse {
			upstream = []string{server + "/sse", "--transport=sse"}
		}
	}
	return l.startGate(ctx, s, upstream...)
}

func (l *lab) startGate(ctx context.Context, s subject, flags ...string) *host {
	if s.secure {
		flags = slices.Concat(l.tlsFlags(), []string{"--router-proof-file=" + tokenFile(l.dir, "proof")}, flags)
	}
	return startHost(ctx, &l.running, l.newCable(ofCables), func(address string) *process {
		gate := []string{"gate", "--listen=" + address, "--token-file=" + tokenFile(l.dir, s.name), "--drain-delay=0"}
		return start(ctx, l.inspector(s.name), *saucer, append(gate, flags...)...)
	})
}

func (l *lab) launchRouter(ctx context.Context, name string, flags ...string) *process {
	if l.ruled {
		flags = append(flags, "--policy="+l.policyPath())
	}
	return start(ctx, l.inspector("the "+name), *saucer, append([]string{
		"router", "--config=" + l.configFile(), "--listen=" + anyPort, "--token-file=" + tokenFile(l.dir, "router"),
		"--state-dir=" + filepath.Join(l.dir, stateDir, name), "--log-level=debug",
	}, flags...)...)
}

// startReplica gives the replica too little time to drain, so that it leaves batches to the next.
func (l *lab) startReplica(ctx context.Context) {
	l.replica = startHost(ctx, &l.running, l.newCable(ofCallerCables), func(string) *process {
		return l.launchRouter(ctx, "replica", "--drain-timeout=20ms")
	})
	l.keyed = newCaller(l.replica.address, l.see)
	l.keyed.repeats = true
}

func (l *lab) startRouter(ctx context.Context) {
	replaceFile(tokenFile(l.dir, "router"), routerToken)
	router := l.launchRouter(ctx, "router")
	l.running.Go(func() {
		defer GinkgoRecover()
		_ = router.Wait()
		Expect(router.ProcessState.ExitCode()).To(BeZero(), router.printed)
	})
	l.caller = newCaller(router.address, l.see)
	l.openSession(request{})
	if l.ruled {
		for _, name := range []string{alice, bob} {
			l.openSession(request{caller: name, bearer: l.bearer(name)})
		}
	}
	for _, h := range l.holders {
		if h.door == sessionDoor {
			l.openSession(h)
		}
	}
}

func (l *lab) inspector(program string) func(line []byte) {
	source := "the log of " + program
	return func(line []byte) {
		l.see(CheckSecrecy(source, line)...)
		// A restart would hide it.
		if bytes.HasPrefix(line, []byte("panic:")) || bytes.HasPrefix(line, []byte("fatal error:")) {
			l.see(Violation{Kind: Crash, Evidence: fmt.Sprintf("%s has %q", source, line)})
		}
	}
}

// inspectState looks for credentials in what the routers and gates have stored.
func (l *lab) inspectState() {
	Expect(filepath.WalkDir(filepath.Join(l.dir, stateDir), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		stored, err := os.ReadFile(path)
		l.see(CheckSecrecy(path, stored)...)
		return err
	})).To(Succeed())
}

func (l *lab) see(violations ...Violation) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.seen = append(l.seen, violations...)
}
