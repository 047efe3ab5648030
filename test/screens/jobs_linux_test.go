package screens_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/mark3labs/mcp-go/server"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/mcp/watch"
	"github.com/saucer-mcp/saucer/internal/router"
	"github.com/saucer-mcp/saucer/internal/router/upstream"
	"github.com/saucer-mcp/saucer/internal/servers/linux"
)

var _ = Describe("A Shell's jobs", func() {
	It("are shown without credentials, and another's only to a granted caller", func() {
		const secret = "a-secret-of-the-entry"
		opts, workspace := usualGrants(), GinkgoT().TempDir()
		opts.Locals = upstream.Locals{"desk": func(life context.Context, _ upstream.Instance) (*server.MCPServer, error) {
			return linux.Local(life, []string{"--access", "Shell", "--workspace", workspace}, nil)
		}}
		s := start("type: local, secret_arguments: {password: "+secret+"}", opts)
		for _, name := range []string{"alice", "bob"} {
			request := s.as(name).request("", "job_start", fmt.Sprintf(`{"command":"echo %s %s"}`, name, secret))
			Expect(s.Do(context.Background(), request).Error).To(BeEmpty())
		}
		ask := func(caller, query string) reply {
			return s.as(caller).ask(http.MethodGet, "/v1/jobs/Agent/desk?"+query, "")
		}
		jobs := func(caller, query string) []watch.Job {
			var list watch.JobList
			Expect(json.Unmarshal([]byte(ask(caller, query).Body), &list)).To(Succeed())
			return list.Jobs
		}
		of := func(name string) OmegaMatcher {
			return HaveField("Command", And(HavePrefix("echo "+name), Not(ContainSubstring(secret))))
		}
		bobs := "owner=" + identityOf("bob").Owner()
		Expect(jobs("alice", "")).To(ConsistOf(of("alice")))
		Expect(ask("", "")).To(answering(http.StatusOK, `"jobs":[]`))
		Expect(ask("alice", bobs)).To(HaveField("Status", http.StatusForbidden))
		Expect(jobs("viewer", "")).To(ConsistOf(of("alice"), of("bob")))
		Expect(jobs("viewer", bobs)).To(ConsistOf(of("bob")))

		output := "cursor=0&job=" + jobs("bob", "")[0].ID
		Eventually(ask).WithArguments("viewer", output).Should(answering(http.StatusOK, "bob [redacted"))
		Expect(ask("alice", output)).To(HaveField("Status", http.StatusNotFound))
		Expect(ask("bob", "job=1&cursor=x")).To(HaveField("Status", http.StatusBadRequest))
	})

	It("are shown without the Shell's PIN through another entry of its machine", func() {
		life, end := context.WithCancel(context.Background())
		DeferCleanup(end)
		shell, err := linux.Local(life, []string{"--access", "Shell", "--workspace", GinkgoT().TempDir()}, nil)
		Expect(err).NotTo(HaveOccurred())
		same := func(context.Context, upstream.Instance) (*server.MCPServer, error) { return shell, nil }
		s := start("type: local, secret_arguments: {pin: '73914682'}}, {namespace: other, prefix: other_, type: local",
			router.Options{Locals: upstream.Locals{"desk": same, "other": same}})
		Expect(s.Do(life, s.request("", "job_start", `{"command":"echo pin 73914682"}`)).Error).To(BeEmpty())
		ask := func(query string) reply { return s.ask(http.MethodGet, "/v1/jobs/Agent/other?"+query, "") }
		Eventually(ask).WithArguments("").Should(answering(http.StatusOK, "echo pin [redacted"))
		var list watch.JobList
		Expect(json.Unmarshal([]byte(ask("").Body), &list)).To(Succeed())
		Eventually(ask).WithArguments("job=" + list.Jobs[0].ID).Should(answering(http.StatusOK, "pin [redacted"))
	})
})
