//go:build chaos

package chaos

import (
	"context"
	"crypto/rand"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/listener/secure"
	"github.com/saucer-mcp/saucer/internal/mcp/lease"
)

const (
	// farm is the server whose devices are leased. It has one more than there are holders in a plan.
	farm        = "farm"
	farmDevices = 9
	routerProof = "proof-" + Planted
)

func deviceName(number int) string { return fmt.Sprint("device-", number) }

func (l *lab) authorityFile() string { return filepath.Join(l.dir, "ca.pem") }

// issueCertificate makes the one that all gates and the broker have.
func (l *lab) issueCertificate() {
	authority, err := secure.NewAuthority("chaos", time.Now(), 24*time.Hour)
	Expect(err).NotTo(HaveOccurred())
	names := []string{"localhost"}
	for number := range farmDevices {
		names = append(names, secure.Name(deviceName(number)))
	}
	pair, err := authority.Issue(names, time.Now(), 24*time.Hour)
	Expect(err).NotTo(HaveOccurred())
	replaceFile(l.authorityFile(), string(authority.Certificate))
	replaceFile(filepath.Join(l.dir, "tls.crt"), string(pair.Certificate))
	replaceFile(filepath.Join(l.dir, "tls.key"), string(pair.Key))
	replaceFile(tokenFile(l.dir, "proof"), routerProof)
}

func (l *lab) tlsFlags() []string {
	return []string{"--tls-cert=" + filepath.Join(l.dir, "tls.crt"), "--tls-key=" + filepath.Join(l.dir, "tls.key")}
}

// secureKeys are those by which an operator's entry reaches a gate or a broker.
func (l *lab) secureKeys(s subject) string {
	path := "/mcp"
	if s.leased {
		path = lease.Address{Pool: s.name, Group: "ci"}.Path()
	}
	address := strings.Replace(l.hosts[s.name].address, "127.0.0.1", "localhost", 1)
	return fmt.Sprintf(`type: http, url: "https://%s%s", ca_file: %q, auth: %q, headers: {Saucer-Router-Proof: %s}`,
		address, path, l.authorityFile(), credential("token", s.name, 0), routerProof)
}

// startFarm starts the devices, each behind its gate, and returns the host of their broker.
func (l *lab) startFarm(ctx context.Context, s subject) *host {
	token := credential("token", s.name, 0)
	pool := lease.Pool{
		Name: s.name, Title: "the devices", Tokens: []string{token}, Farm: true,
		Terms: lease.Terms{IdleTimeout: time.Hour},
	}
	for number := range farmDevices {
		server := startHost(ctx, &l.running, l.newCable(nil), l.recorder(ctx, s)).current.Load()
		device := l.startGate(ctx, s, "--reusable", "--upstream=unix://"+deviceSocket(l.dir, server.Process.Pid))
		l.devices = append(l.devices, device)
		place := lease.Place{Server: deviceName(number), URL: "https://" + device.address}
		pool.Devices = append(pool.Devices, lease.Device{Place: place, Token: token})
	}
	authority, err := os.ReadFile(l.authorityFile())
	Expect(err).NotTo(HaveOccurred())
	file := filepath.Join(l.dir, "broker.json")
	replaceFile(file, string(encode(lease.File{
		Token: "operator-" + Planted, Pools: []lease.Pool{pool}, Authorities: string(authority),
	})))
	return startHost(ctx, &l.running, l.newCable(nil), func(address string) *process {
		args := append([]string{"broker", "--config=" + file, "--listen=" + address}, l.tlsFlags()...)
		return start(ctx, l.inspector("the broker"), *saucer, args...)
	})
}

// release ends a lease at the router that has used it, however often that takes.
func (l *lab) release(r request) {
	router := l.keyed
	if r.door == batchDoor || r.door == statelessDoor {
		router = l.caller
	}
	q := call{method: http.MethodDelete, path: "/v1/leases/" + r.lease, bearer: r.bearer}
	Eventually(router.attempt, patience, 25*time.Millisecond).WithArguments(q).Should(WithTransform(
		func(got reply) int { return got.status }, BeElementOf(http.StatusNoContent, http.StatusNotFound)))
}

func deviceSocket(dir string, pid int) string { return filepath.Join(dir, fmt.Sprint(pid, ".sock")) }

// serveDevice serves a gate as a built-in server does. Its counter is a new one after each tidying.
func (f *front) serveDevice(dir string) {
	listener, err := net.Listen("unix", deviceSocket(dir, os.Getpid()))
	if err != nil {
		log.Fatal(err)
	}
	mux := http.NewServeMux()
	mux.Handle("/mcp", f)
	mux.HandleFunc("POST /tidy", func(http.ResponseWriter, *http.Request) {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.life = rand.Text()
	})
	go func() { log.Fatal(http.Serve(listener, mux)) }()
}
