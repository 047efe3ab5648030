//go:build interop

package interop_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/oauth2-proxy/mockoidc"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"

	"github.com/saucer-mcp/saucer/internal/mcp/mcptest"
)

// user runs saucer with one home directory.
type user struct{ home, config string }

func newUser(keys ...string) user { return user{GinkgoT().TempDir(), config(keys...)} }

func (u user) command(args ...string) *exec.Cmd {
	cmd := exec.Command(saucer, append(args, "--config", u.config)...)
	cmd.Env = []string{"HOME=" + u.home, "BROWSER=" + driver(), "SAUCER_TOKEN=" + token}
	return cmd
}

func begin(cmd *exec.Cmd) *gexec.Session {
	GinkgoHelper()
	session, err := gexec.Start(cmd, GinkgoWriter, GinkgoWriter)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(func() { session.Terminate().Wait() })
	return session
}

func (u user) run(args ...string) *gexec.Session { return begin(u.command(args...)).Wait() }

func unusedPort() string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Expect(err).NotTo(HaveOccurred())
	defer listener.Close()
	return strings.TrimPrefix(listener.Addr().String(), "127.0.0.1:")
}

var _ = Describe("saucer login", func() {
	DescribeTable("reaches a running router, which rotates FastMCP's tokens and hides them", func(transport, path string) {
		address := listening(python, "testdata/fastmcp_oauth_server.py", transport) + path
		u := newUser(remote(transport, address))
		log := begin(u.command("router", "--listen", "127.0.0.1:0")).Err
		Eventually(log.Contents).Should(And(MatchRegexp(announcement.String()), ContainSubstring("saucer login Other")))
		door := "http://" + string(announcement.FindSubmatch(log.Contents())[1])
		Expect(u.run("login")).To(gexec.Exit(0))
		Eventually(log).Should(gbytes.Say("server is ready"))

		calls := 0
		Eventually(func() []byte {
			calls++
			// A process of its own shares the login with the router.
			note := u.command("exec", "--agent", "A", "note")
			if calls%2 == 1 {
				note.Args = []string{saucer, "exec", "--agent", "A", "note", "--url", door}
			}
			said := begin(note).Wait().Out.Contents()
			Expect(string(said)).To(MatchRegexp(`call %d with token \d+: \[oauth\]`, calls))
			return said
		}).WithPolling(100 * time.Millisecond).Should(MatchRegexp(`token ([3-9]|\d\d)`))

		Expect(u.run("logout", "Other")).To(gexec.Exit(0))
		said, _ := u.command("tools", "--agent", "A").CombinedOutput()
		Expect(string(said)).To(ContainSubstring("saucer login Other"))
	},
		Entry("over HTTP", "http", "/mcp"),
		Entry("over SSE", "sse", "/sse"),
	)

	It("takes a pasted redirect from the TypeScript SDK's example", func() {
		port := unusedPort()
		example := absolute("testdata/node_modules/@modelcontextprotocol/sdk/dist/esm/examples/server/simpleStreamableHttp.js")
		server := launch("env", "MCP_PORT="+port, "MCP_AUTH_PORT="+unusedPort(),
			node, "--import", absolute("testdata/same_port.ts"), example, "--oauth", "--oauth-strict")
		Eventually(server.Err).Should(gbytes.Say(`(?s)listening.*listening`))
		u := newUser(remote("http", "http://localhost:"+port+"/mcp"))

		cmd := u.command("login", "Other", "--no-browser")
		keyboard, err := cmd.StdinPipe()
		Expect(err).NotTo(HaveOccurred())
		login := begin(cmd)
		Eventually(login.Err).Should(gbytes.Say("Paste"))
		page, err := http.NewRequest(http.MethodGet, string(regexp.MustCompile(`http://\S+`).Find(login.Err.Contents())), nil)
		Expect(err).NotTo(HaveOccurred())
		resp, err := http.DefaultTransport.RoundTrip(page)
		Expect(err).NotTo(HaveOccurred())
		defer resp.Body.Close()
		Expect(io.WriteString(keyboard, "nonsense\n"+resp.Header.Get("Location")+"\n")).Error().NotTo(HaveOccurred())
		Eventually(login).Should(gexec.Exit(0))
		Expect(login.Err).To(gbytes.Say("not the answer"))
		Expect(u.run("exec", "--agent", "A", "greet", "name=Ada").Out).To(gbytes.Say("Hello, Ada"))
	})

	It("logs a registered client in to another router, through an OpenID provider", func() {
		provider, err := mockoidc.Run()
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(provider.Shutdown)
		policy := filepath.Join(GinkgoT().TempDir(), "policy.yaml")
		callers := fmt.Sprintf("callers: [{name: staff, oidc: {issuer: %q, audience: %q, scopes: [openid, groups]}}]",
			provider.Issuer(), provider.ClientID)
		Expect(os.WriteFile(policy, []byte(callers), 0o600)).To(Succeed())
		server := mcptest.Start(GinkgoTB(), mcptest.Sessions, mcptest.Returning("echo", mcptest.Text("heard")))
		file := config(remote("http", server.URL))
		far := listening(saucer, "router", "--listen", "127.0.0.1:0", "--config", file, "--policy", policy)

		client := fmt.Sprintf("oauth: {client_id: %q, client_secret: %q, login: true}", provider.ClientID, provider.ClientSecret)
		u := newUser(remote("http", far+"/mcp/A"), client)
		Expect(u.run("login", "Other")).To(gexec.Exit(0))
		Expect(u.run("exec", "--agent", "A", "echo").Out).To(gbytes.Say("heard"))
	})
})
