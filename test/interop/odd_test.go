//go:build interop

package interop_test

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
	"github.com/onsi/gomega/types"
)

// standIn is a server with a quirk, for one client.
type standIn struct {
	// entry is the server as mcp.yaml has it.
	entry map[string]any
	// server is nil for a child, which notes its calls in the file.
	server *oddServer
	file   string
}

func newStandIn(q quirk, caFile string) standIn {
	s := standIn{entry: map[string]any{"namespace": "Odd", "timeout": "30s", "connect_timeout": "30s"}}
	if q.refused != "" {
		s.entry["connect_timeout"] = "100ms"
	}
	if q.child != "" {
		s.file = filepath.Join(GinkgoT().TempDir(), "ran")
		args := []string{absolute("testdata/odd_stdio.ts"), q.child, s.file}
		maps.Copy(s.entry, map[string]any{"type": "stdio", "command": node, "start_args": args})
	} else {
		s.server = startOdd(q)
		maps.Copy(s.entry, s.server.entry(caFile))
	}
	return s
}

func standIns(caFile string) []standIn {
	var all []standIn
	for _, q := range quirks {
		all = append(all, newStandIn(q, caFile))
	}
	return all
}

func (s *oddServer) entry(caFile string) map[string]any {
	entry := map[string]any{"type": "http", "url": s.URL + "/mcp", "auth": oddSecret}
	if s.quirk.announces != "" {
		entry["url"] = s.URL + "/app/sse"
		if !s.quirk.untyped {
			entry["type"] = "sse"
		}
	}
	if s.quirk.tls {
		// All of httptest's servers have the same certificate.
		certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw})
		Expect(os.WriteFile(caFile, certificate, 0o600)).To(Succeed())
		entry["ca_file"] = caFile
	}
	return entry
}

func (s standIn) runs() []string {
	if s.server != nil {
		return s.server.runs()
	}
	noted, _ := os.ReadFile(s.file) // Without a file, nothing has run.
	return strings.Fields(string(noted))
}

func encoded(value any) []byte {
	GinkgoHelper()
	text, err := json.Marshal(value)
	Expect(err).NotTo(HaveOccurred())
	return text
}

// useOfficially starts a major version of the official client on stand-ins of its own. What it returns waits
// for it, and has "" for each quirk that it could use, and else its error.
func useOfficially(major, caFile string) func() []string {
	servers := standIns(caFile)
	var entries []any
	for _, s := range servers {
		entries = append(entries, s.entry)
	}
	client := launch("env", "NODE_EXTRA_CA_CERTS="+caFile, node, "testdata/odd_client.ts", major, string(encoded(entries)))
	return func() (failures []string) {
		Eventually(client).Should(gexec.Exit(0))
		Expect(json.Unmarshal(client.Out.Contents(), &failures)).To(Succeed())
		for i, failure := range failures {
			if failure == "" {
				Expect(servers[i].runs()).To(HaveExactElements("1", "2", "3"))
			}
		}
		return failures
	}
}

// expectUsable makes three calls through a router.
func expectUsable(q quirk, s standIn, address, agent string) {
	GinkgoHelper()
	call := func(n int) result { return execute(address, agent, "go", fmt.Sprintf(`{"n":%d}`, n)) }
	done := func(n int) types.GomegaMatcher { return succeedWith(Equal(fmt.Sprintf(`"done %d"`, n))) }
	switch {
	case q.refused != "":
		Eventually(call).WithArguments(1).WithTimeout(30 * time.Second).Should(failWith(q.refused))
		Expect(s.runs()).To(BeEmpty())
	case q.loses != "":
		Expect(call(1)).To(done(1))
		Expect(call(2)).To(failWith(q.loses))
		// The router may still be finding out that the session has ended.
		Eventually(call).WithArguments(3).WithTimeout(10 * time.Second).Should(done(3))
		Expect(s.runs()).To(Or(HaveExactElements("1", "3"), HaveExactElements("1", "2", "3")))
	default:
		for n := range 3 {
			Expect(call(n + 1)).To(done(n + 1))
		}
		Expect(s.runs()).To(HaveExactElements("1", "2", "3"))
	}
	if s.server != nil {
		Expect(s.server.leaks.Load()).To(BeZero(), "a credential went to another origin")
	}
}

var _ = Describe("An odd server", Ordered, ContinueOnFailure, func() {
	var (
		ours          []standIn
		first, second []string
		address       string
	)
	BeforeAll(func() {
		directory := GinkgoT().TempDir()
		awaitFirst := useOfficially("1", filepath.Join(directory, "1.pem"))
		awaitSecond := useOfficially("2", filepath.Join(directory, "2.pem"))
		first, second = awaitFirst(), awaitSecond()

		ours = standIns(filepath.Join(directory, "ca.pem"))
		agents := map[string]any{}
		for i, s := range ours {
			agents[fmt.Sprint("A", i)] = map[string]any{"default": map[string]any{"action": []any{s.entry}}}
		}
		file := filepath.Join(directory, "mcp.yaml")
		Expect(os.WriteFile(file, encoded(agents), 0o600)).To(Succeed())
		address = listening(saucer, "router", "--listen", "127.0.0.1:0", "--config", file)
	})

	for i, q := range quirks {
		It("that "+q.name, func() {
			official := []string{first[i], second[i]}
			if q.beyond {
				Expect(official).NotTo(ContainElement(""), "the official client can use it")
			} else {
				Expect(official).To(ContainElement(""), "the official client cannot use it")
				Expect(q.refused+q.loses).To(BeEmpty(), "the router is to do as well")
			}
			expectUsable(q, ours[i], address, fmt.Sprint("A", i))
		})
	}
})

var _ = Describe("An odd server behind a gate", func() {
	guarded := func(q quirk) (standIn, string) {
		s := newStandIn(q, "")
		if s.server == nil {
			return s, gate("--", node, absolute("testdata/odd_stdio.ts"), q.child, s.file)
		}
		s.server.gated.Store(true)
		return s, gate("--transport", fmt.Sprint(s.entry["type"]), "--upstream", fmt.Sprint(s.entry["url"]))
	}
	for _, q := range quirks {
		// A gate's server is beside it, without TLS, its transport is given, and the gate is a client too.
		if q.tls || q.untyped || q.oneClient || q.refused != "" {
			continue
		}
		It("that "+q.name, func() {
			s, address := guarded(q)
			Eventually(readiness).WithArguments(address).WithTimeout(20 * time.Second).Should(Equal(http.StatusOK))
			expectUsable(q, s, router(remote("http", address), "auth: "+token, "timeout: 20s"), "A")
		})
	}

	It("stays ready if it never answers a ping", func() {
		_, address := guarded(quirk{answers: unknown(visit.hang)})
		Eventually(readiness).WithArguments(address).Should(Equal(http.StatusOK))
		Consistently(readiness, 3*time.Second, 100*time.Millisecond).WithArguments(address).Should(Equal(http.StatusOK))
	})
})

func readiness(gate string) int {
	response, err := http.Get(strings.TrimSuffix(gate, "/mcp") + "/readyz")
	Expect(err).NotTo(HaveOccurred())
	defer response.Body.Close()
	return response.StatusCode
}
