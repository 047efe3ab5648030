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
})
