package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// rig is the processes of one run.
type rig struct {
	settings
	dir, origin string
	children    []*exec.Cmd

	targets  []*target
	baseline *target
	// doors have one server, and fleets are the same doors with many. ruled have one, and a policy.
	doors, fleets, ruled []*target
	// resident is the memory at each step of the soak, in MiB.
	resident []float64
	// ready has the seconds until each start was ready, by the number of servers.
	ready map[int][]float64
}

// install copies the binary in small pieces, as unpacking an archive or an image does. Of a file that
// was written at one go, Linux may map 2 MiB for each page that is used, and count them as resident.
func (r *rig) install() error {
	program, err := os.ReadFile(r.saucer)
	if err != nil {
		return err
	}
	r.saucer = filepath.Join(r.dir, "saucer")
	installed, err := os.OpenFile(r.saucer, os.O_CREATE|os.O_WRONLY, 0o700)
	if err != nil {
		return err
	}
	for piece := range slices.Chunk(program, 32<<10) {
		if _, err = installed.Write(piece); err != nil {
			break
		}
	}
	return cmp.Or(err, installed.Close())
}

// doors are the router's HTTP doors.
var doors = []string{"/v1/execute", "/mcp"}

// startEcho is how a part begins that calls the echo server.
func (r *rig) startEcho() (err error) {
	if err := r.install(); err != nil {
		return err
	}
	r.origin, _, err = r.startSelf("-serve=echo", "-echo="+r.echo)
	return err
}

// echoAt is a client for what ignores its token. It has one so that all requests are of a size.
func echoAt(origin string) client {
	return client{url: origin + "/mcp", tool: "echo", token: rand.Text()}
}

func (r *rig) start(ctx context.Context) error {
	if err := r.startEcho(); err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "the echo server is at %s/mcp\n", r.origin)
	if r.wants("direct") {
		r.targets = []*target{{name: "direct", client: echoAt(r.origin)}}
	}
	for _, kind := range []string{"bare", "tuned"} {
		name := kind + " reverse proxy"
		if r.baseline != nil && !r.wants(name) {
			continue
		}
		proxy, pid, err := r.startSelf("-serve="+r.origin, fmt.Sprint("-tuned=", kind == "tuned"))
		if err != nil {
			return err
		}
		t := &target{name: name, client: echoAt(proxy), process: pid}
		r.targets, r.baseline = append(r.targets, t), cmp.Or(r.baseline, t)
	}
	if err := r.startDoors(ctx); err != nil {
		return err
	}
	if err := r.startRuled(ctx); err != nil {
		return err
	}
	for _, text := range r.gateways {
		t, err := parseGateway(text)
		if err != nil {
			return err
		}
		r.targets = append(r.targets, t)
	}
	return nil
}

// startDoors starts those with one server whatever -only says, since they are the baselines of the others.
func (r *rig) startDoors(ctx context.Context) error {
	for _, door := range doors {
		t, err := r.startRouter(ctx, "Saucer, `"+door+"`", 1, door != "/mcp")
		if err != nil {
			return err
		}
		r.targets, r.doors = append(r.targets, t), append(r.doors, t)
	}
	for _, door := range r.doors {
		name := fmt.Sprintf("%s, %d servers", door.name, fleetServers)
		if !r.wants(name) {
			continue
		}
		t, err := r.startRouter(ctx, name, fleetServers, door.batches)
		if err != nil {
			return err
		}
		t.plain = door
		r.targets, r.fleets = append(r.targets, t), append(r.fleets, t)
	}
	return nil
}

func (r *rig) stop() {
	for _, child := range r.children {
		end(child)
	}
}

// end ignores errors: a child that has ended by itself has failed a call.
func end(child *exec.Cmd) {
	_ = child.Process.Kill()
	_ = child.Wait()
}

func (r *rig) await(ctx context.Context, pause time.Duration, try func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, r.warming)
	defer cancel()
	for {
		err := try(ctx)
		if time.Sleep(pause); err == nil || ctx.Err() != nil {
			return err
		}
	}
}

func (r *rig) startSelf(args ...string) (url string, pid process, err error) {
	child := exec.Command("/proc/self/exe", args...)
	child.Stderr = os.Stderr
	out, err := child.StdoutPipe()
	if err == nil {
		err = child.Start()
	}
	if err != nil {
		return "", 0, err
	}
	r.children = append(r.children, child)
	_, err = fmt.Fscanln(out, &url)
	return url, process(child.Process.Pid), err
}

func mcpURL(executeURL string) string {
	return strings.Replace(executeURL, "/v1/execute", "/mcp/Bench", 1)
}

// startRouter runs the binary with a token file, as a sidecar has, and nothing else set but flags.
func (r *rig) startRouter(ctx context.Context, name string, servers int, batches bool, flags ...string) (*target, error) {
	t := &target{name: name, client: client{tool: "echo", batches: batches}}
	entries := []string{fmt.Sprintf("{namespace: Echo, type: http, url: '%s/mcp'}", r.origin)}
	if servers > 1 {
		entries, t.tool = nil, fmt.Sprintf("echo_%d_%d", servers, toolsPerServer)
		for i := range servers {
			entries = append(entries, fmt.Sprintf("{namespace: Echo%d, type: http, url: '%s/fleet/%[1]d'}", i+1, r.origin))
		}
	}
	took, err := r.launch(ctx, t, entries, flags)
	if err == nil && len(flags) == 0 {
		r.ready[servers] = append(r.ready[servers], took.Seconds())
	}
	return t, err
}

// launch starts a target's router with these entries, and returns how long it took to be ready.
func (r *rig) launch(ctx context.Context, t *target, entries, flags []string) (time.Duration, error) {
	dir, err := os.MkdirTemp(r.dir, "")
	if err != nil {
		return 0, err
	}
	config, token := filepath.Join(dir, "mcp.yaml"), filepath.Join(dir, "token")
	address, err := freeAddress()
	if err != nil {
		return 0, err
	}
	t.pointAt(address)
	if err := cmp.Or(writeAged(token, []byte(t.token)), os.WriteFile(config, configOf(entries...), 0o600)); err != nil {
		return 0, err
	}
	child := exec.Command(r.saucer, "router", "--config", config, "--token-file", token, "--listen", address)
	child.Args = append(child.Args, flags...)
	var took time.Duration
	if t.process, took, err = r.startReady(ctx, child, address); err != nil {
		return 0, fmt.Errorf("%s: %w", t.name, err)
	}
	return took, nil
}

func configOf(entries ...string) []byte {
	return []byte("Bench: {default: {action: [" + strings.Join(entries, ", ") + "]}}\n")
}

// pointAt gives a target its door at a router's address, and a new token.
func (t *target) pointAt(address string) {
	t.token, t.url = rand.Text(), "http://"+address+"/v1/execute"
	if !t.batches {
		t.url = mcpURL(t.url)
	}
}

// startReady starts a router or a gate, and returns how long it took to be ready.
func (r *rig) startReady(ctx context.Context, child *exec.Cmd, address string) (process, time.Duration, error) {
	// The log is a file, as a container's is in the end, and outside the folder that the router watches.
	log, err := os.CreateTemp(r.dir, "*.log")
	if err != nil {
		return 0, 0, err
	}
	defer log.Close()
	child.Stdout, child.Stderr = log, log
	began := time.Now()
	if err := child.Start(); err != nil {
		return 0, 0, err
	}
	r.children = append(r.children, child)
	if err := r.await(ctx, time.Millisecond, func(ctx context.Context) error { return isReady(ctx, address) }); err != nil {
		said, _ := os.ReadFile(log.Name())
		return 0, 0, fmt.Errorf("%w; its log: %.2000s", err, said)
	}
	return process(child.Process.Pid), time.Since(began), nil
}

func freeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

func isReady(ctx context.Context, address string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+"/readyz", nil)
	if err != nil {
		return err
	}
	resp, err := transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("/readyz answers %s", resp.Status)
	}
	return nil
}

func parseGateway(text string) (*target, error) {
	t, pid := &target{client: client{tool: "echo", token: rand.Text()}}, "0"
	fields := map[string]*string{"name": &t.name, "url": &t.url, "tool": &t.tool, "token": &t.token, "pid": &pid}
	for field := range strings.SplitSeq(text, ",") {
		key, value, _ := strings.Cut(field, "=")
		if fields[key] == nil {
			return nil, fmt.Errorf("-gateway has no key %q: use name, url, tool, token and pid", key)
		}
		*fields[key] = value
	}
	number, err := strconv.ParseInt(pid, 10, 32)
	if t.process = process(number); err != nil || t.name == "" || t.url == "" {
		return nil, fmt.Errorf("-gateway %q needs a name and a url, and its pid must be a number", t.name)
	}
	return t, nil
}
