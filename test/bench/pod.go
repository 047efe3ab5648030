package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/saucer-mcp/saucer/internal/listener/secure"
	"github.com/saucer-mcp/saucer/internal/mcp/delivery"
	"github.com/saucer-mcp/saucer/internal/router/policy"
)

// The files of a gate's Secret that the baseline reads too.
const (
	certFile = "tls.crt"
	keyFile  = "tls.key"
	caFile   = "ca.crt"
)

func init() { parts = append(parts, part{name: "pod", place: 10, run: (*rig).comparePods}) }

// pod is what the operator makes for a server, and for the sidecars that call it.
type pod struct {
	token, proof string
	authority    secure.Pair
	// secret is the directory at which the gate's Secret is mounted.
	secret string
}

// comparePods times the path of a call in a cluster: from a sidecar, over TLS, through a gate.
func (r *rig) comparePods(ctx context.Context) error {
	if err := r.startEcho(); err != nil {
		return err
	}
	p, err := r.newPod()
	if err != nil {
		return err
	}
	far, farProcess, err := r.startSelf("-serve="+r.origin, "-secret="+p.secret)
	if err != nil {
		return err
	}
	near, nearProcess, err := r.startSelf("-serve="+far, "-secret="+p.secret)
	if err != nil {
		return err
	}
	r.baseline = &target{name: "two bare proxies", client: echoAt(near), process: nearProcess, behind: farProcess}
	r.targets = []*target{r.baseline}
	for _, door := range doors {
		t := &target{name: "router and gate, `" + door + "`", client: client{tool: "echo", batches: door != "/mcp"}}
		if !r.wants(t.name) {
			continue
		}
		if err := r.startPod(ctx, p, t); err != nil {
			return err
		}
		r.targets, r.doors = append(r.targets, t), append(r.doors, t)
	}
	if err := r.measure(ctx); err != nil {
		return err
	}

	r.reportTargets()
	headVerdicts()
	r.judgeSpeed(1, 1.2, 1.1)
	r.reportSpread()
	return nil
}

func (r *rig) newPod() (*pod, error) {
	const life = 24 * time.Hour
	authority, err := secure.NewAuthority("bench", time.Now(), life)
	if err != nil {
		return nil, err
	}
	pair, err := authority.Issue([]string{"localhost"}, time.Now(), life)
	if err != nil {
		return nil, err
	}
	p := &pod{token: rand.Text(), proof: rand.Text(), authority: authority}
	p.secret, err = r.mount(map[string][]byte{
		"current": []byte(p.token), "proof": []byte(p.proof),
		certFile: pair.Certificate, keyFile: pair.Key, caFile: authority.Certificate,
	})
	return p, err
}

// mount lays files out as the kubelet does a Secret's, behind two links each. They are as old as a running pod's,
// since a token file that has only just been written is read for each request.
func (r *rig) mount(files map[string][]byte) (string, error) {
	dir, err := os.MkdirTemp(r.dir, "")
	if err != nil {
		return "", err
	}
	const version, current = "..1", "..data"
	err = cmp.Or(os.Mkdir(filepath.Join(dir, version), 0o700), os.Symlink(version, filepath.Join(dir, current)))
	for name, content := range files {
		err = cmp.Or(err, writeAged(filepath.Join(dir, version, name), content),
			os.Symlink(filepath.Join(current, name), filepath.Join(dir, name)))
	}
	return dir, err
}

func writeAged(path string, content []byte) error {
	return cmp.Or(os.WriteFile(path, content, 0o600), os.Chtimes(path, time.Time{}, time.Now().Add(-time.Minute)))
}

// startPod gives a target a gate and a sidecar of its own.
func (r *rig) startPod(ctx context.Context, p *pod, t *target) error {
	gate, err := freeAddress()
	if err != nil {
		return err
	}
	if t.behind, _, err = r.startReady(ctx, r.gateCommand(p, gate), gate); err != nil {
		return err
	}
	_, port, _ := net.SplitHostPort(gate)
	entry := fmt.Sprintf("{namespace: Echo, type: http, url: 'https://localhost:%s/mcp', auth: %s, "+
		"ca_file: saucer-ca.pem, headers: {%s: %s}, connect_timeout: 120}", port, p.token, delivery.RouterHeader, p.proof)
	rules, err := policy.MarshalForAllRouters(policy.File{})
	if err != nil {
		return err
	}
	profile, err := r.mount(map[string][]byte{
		"mcp.yaml": configOf(entry), "policy.yaml": rules, "saucer-ca.pem": p.authority.Certificate,
	})
	if err != nil {
		return err
	}
	address, err := freeAddress()
	if err != nil {
		return err
	}
	t.pointAt(address)
	token := profile + ".token"
	if err := writeAged(token, []byte(t.token)); err != nil {
		return err
	}
	sidecar := exec.Command(r.saucer, "router", "--config", filepath.Join(profile, "mcp.yaml"),
		"--policy", filepath.Join(profile, "policy.yaml"), "--listen", address, "--generate-token", token,
		"--wait-for-servers", "2m", "--sidecar", "--pod", "agent/5d8f7c9b")
	sidecar.Env = append(os.Environ(), "SAUCER_ROUTER_POD=true", "GOMEMLIMIT=460MiB", "XDG_STATE_HOME="+profile+".state")
	t.process, _, err = r.startReady(ctx, sidecar, address)
	return err
}

func (r *rig) gateCommand(p *pod, address string) *exec.Cmd {
	in := func(name string) string { return filepath.Join(p.secret, name) }
	gate := exec.Command(r.saucer, "gate", "--listen", address, "--upstream", r.origin+"/mcp",
		"--token-file", in("current"), "--token-file", in("next"), "--token-file", in("previous"),
		"--tls-cert", in(certFile), "--tls-key", in(keyFile), "--router-proof-file", in("proof"))
	gate.Env = append(os.Environ(), "GOMEMLIMIT=230MiB", "XDG_STATE_HOME="+p.secret+".state")
	return gate
}
