//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/test/chaos"
)

const (
	// outage is less than the 80 s after which kind's kubelet would restart the API server.
	outage = time.Minute
	// outageSlice is a part of the outage, in each of which every load must get results.
	outageSlice = 15 * time.Second
)

// routedPost sends a caller's batch to a router. It has no key and is not repeated, so nothing hides a failure.
const routedPost = `curl -sS %s/v1/execute -H "Authorization: Bearer %s" --json "$body" >$b.batch/reply 2>&1`

var _ = Describe("Under load, with no API server", Serial, Ordered, ContinueOnFailure, Label("outage"), func() {
	var (
		ns namespace
		a  agent
	)

	BeforeAll(func() {
		ns = newNamespace()
		more := fmt.Sprintf(`spec: {router: {replicas: 2},
			callers: [{name: ci, serviceAccounts: [{namespace: %s, name: default}]}], `, ns)
		ns.apply(server("shell", `{linux: {access: Shell, workspace: {ephemeral: {}}}}`),
			pooledShell("pooled", `{warm: 1, max: 1}`),
			strings.Replace(profile("shell", "pooled"), "spec: {", more, 1), agentPod())
		ns.waitReady("computerprofile/lab")
		ns.waitFor("computerprofile/lab", "jsonpath={.status.router.readyReplicas}=2")
		a = ns.agent()
	})

	It("no command fails in a minute", func() {
		routers := ns.get("computerprofile/lab", ".status.router.url")
		audience := ns.get("computerprofile/lab", ".status.audience")
		account := strings.TrimSpace(ns.must("create", "token", "default", "--audience="+audience))
		routed := func(token string) load { return startCallers(a, "shell", fmt.Sprintf(routedPost, routers, token)) }
		loads := map[string]load{
			"through a sidecar":             startLoad(a),
			"on a held lease":               startCallers(a, "pooled", plainPost),
			"through the profile's routers": routed(ns.secretToken("lab-router-token")),
			"with a ServiceAccount's token": routed(account),
		}
		for _, l := range loads {
			l.awaitSuccesses()
		}

		began := ns.stopAPIServer()

		for way, l := range loads {
			l.awaitSuccesses()
			tally := l.finish()
			var batches []int
			for passed := time.Duration(0); passed < outage; passed += outageSlice {
				batches = append(batches, l.answeredIn(began.Add(passed), outageSlice))
			}
			AddReportEntry("actions "+way, fmt.Sprintf("%s; batches in each %s: %v", tally, outageSlice, batches))
			Expect(tally).To(Equal(chaos.Tally{Succeeded: tally.Succeeded}), way)
			Expect(batches).To(HaveEach(BeNumerically(">", chaosCallers)), way)
		}
	})

	It("the operator catches up with an edit afterwards", func() {
		began := time.Now()
		Eventually(ns.kubectl).WithArguments("", "patch", "computerprofile/lab", "--type=merge",
			`--patch={"spec": {"rules": [{"name": "closed", "when": "true", "action": "Deny"}]}}`).ShouldNot(BeEmpty())
		generation := ns.get("computerprofile/lab", ".metadata.generation")
		ns.waitFor("computerprofile/lab", "jsonpath={.status.observedGeneration}="+generation)
		Eventually(a.run).WithArguments("shell", "true").Should(failedWith("denied by closed"))
		AddReportEntry("from the edit until the sidecar obeys it", time.Since(began).Round(time.Second).String())
		namespace("saucer-system").must("rollout", "status", "deployment", "--timeout="+patience.String())
	})
})

// stopAPIServer returns when the API server answers again, with the time at which it was stopped.
func (ns namespace) stopAPIServer() (began time.Time) {
	GinkgoHelper()
	ask := func() error {
		_, err := ns.kubectl("", "get", "--raw=/readyz", "--request-timeout=2s")
		return err
	}
	Eventually(ask).Should(Succeed())
	script := filepath.Join(os.Getenv("SAUCER_E2E_ROOT"), "hack", "cluster.sh")
	stop := exec.Command(script, "stop-api", strconv.Itoa(int(outage.Seconds())))
	stop.Stdout, stop.Stderr = GinkgoWriter, GinkgoWriter
	began = time.Now()
	Expect(stop.Start()).To(Succeed())
	// After a failure too, the next step needs the API server.
	defer func() {
		Expect(stop.Wait()).To(Succeed())
		Eventually(ask).Should(Succeed())
	}()
	Eventually(ask).WithTimeout(outageSlice).ShouldNot(Succeed())
	Consistently(ask).WithTimeout(time.Until(began.Add(outage - 5*time.Second))).ShouldNot(Succeed())
	return began
}

// answeredIn counts the batches whose replies came in a span of time.
func (l load) answeredIn(from time.Time, span time.Duration) int {
	GinkgoHelper()
	found := l.bash(fmt.Sprintf("find . -name reply -newermt @%d ! -newermt @%d", from.Unix(), from.Add(span).Unix()))
	return len(strings.Fields(found))
}
