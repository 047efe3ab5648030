//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"path"
	"strconv"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/test/chaos"
)

const (
	chaosCallers = 4
	chaosBatch   = 3
	// While this directory exists, an action that has left its trace signs in there and stays under
	// way. It is on no volume, so it goes with the server's container.
	chaosHold = "/var/tmp/hold"
)

// chaosCaller sends batches until the file "stop" exists. It takes their numbers from those that no
// caller has made a directory for.
const chaosCaller = `for ((b = 0; ; b++)); do
	[ -e stop ] && break
	mkdir $b.batch || continue
	commands=
	for ((n = b * %[1]d + 1; n <= (b + 1) * %[1]d; n++)); do
		action="echo $n | tee -a %[2]s; while sleep 0.1; touch %[3]s/$n; do :; done"
		commands+=',{"tool_name": "execute_command", "call_id": "'$n'", "parameters": {"command": "'$action'", "timeout": 120}}'
	done
	body='{"agent_name": "%[4]s", "commands": ['"${commands#,}"']}'
	%[5]s
done`

// plainPost sends a caller's batch to its sidecar.
const plainPost = `curl -sS "$SAUCER_URL/v1/execute" -H "Authorization: Bearer $(<"$SAUCER_TOKEN_FILE")" \
	--json "$body" >$b.batch/reply 2>&1`

// keyedPost sends it with a key to a router, as often as it takes, while the caller goes on.
const keyedPost = `curl -sS %s/v1/execute -H "Authorization: Bearer %s" -H "Idempotency-Key: $PWD/$b" \
	--json "$body" --fail --retry 120 --retry-delay 1 --retry-all-errors --output $b.batch/%s &
`

// Serial, since no labelled pod can be created while the operator is away.
var _ = Describe("Under load, while the operator's pods are deleted", Serial, Ordered, ContinueOnFailure, func() {
	const system = namespace("saucer-system")
	var (
		ns namespace
		a  agent
	)

	BeforeAll(func() {
		ns = newNamespace()
		ns.apply(server("shell", `{linux: {access: Shell, workspace: {persistent: {}}}}`), profile("shell"), agentPod())
		ns.waitReady("computerprofile/lab")
		a = ns.agent()
	})

	AfterAll(func() { system.must("rollout", "status", "deployment", "--timeout="+patience.String()) })

	// survive does something to the server's pod while each caller has an action under way in it.
	survive := func(fault func(pod string)) chaos.Tally {
		GinkgoHelper()
		l := startLoad(a)
		l.awaitSuccesses()
		pod := ns.serverPod("shell")
		system.must("delete", "pods", "--all", "--wait=false")
		hold(a)
		awaitHeld(a, chaosCallers)
		fault(pod)
		l.awaitSuccesses()

		tally := l.finish()
		AddReportEntry("actions", tally.String())
		Expect(tally.Violations).To(BeEmpty())
		ns.awaitPods("shell", 1)
		return tally
	}

	It("a server's pod that drains fails no command", func() {
		token := ns.serverToken("shell")
		tally := survive(func(pod string) {
			gate := net.JoinHostPort(ns.get("pod/"+pod, ".status.podIP"), ns.get("pod/"+pod, ".spec.containers[0].ports[0].containerPort"))
			ns.must("delete", "pod", pod, "--wait=false")
			// The actions go on only once the gate refuses new calls, and so waits for nothing else.
			Eventually(a.post).WithArguments("http://"+gate+"/mcp", token, `{"jsonrpc": "2.0", "id": 1, "method": "ping"}`).
				Should(HaveField("Code", http.StatusServiceUnavailable))
			ns.must("exec", pod, "--", "mv", chaosHold, chaosHold+".over")
			ns.waitFor("pod/"+pod, "delete")
		})
		Expect(tally).To(Equal(chaos.Tally{Succeeded: tally.Succeeded}))
	})

	It("a server's pod that is killed leaves commands that may have run, and none runs twice", func() {
		tally := survive(func(pod string) { ns.must("delete", "pod", pod, "--grace-period=1") })
		Expect(tally.DidRun).To(Equal(chaosCallers))
	})

	It("a server that is killed behind its gate leaves commands that may have run, and none runs twice", func() {
		// No command may signal the server. The container may end before kubectl has its answer.
		tally := survive(func(pod string) {
			_, _ = ns.kubectl("", "exec", pod, "--", "pkill", "-KILL", "--parent", "1", "-f", "serve linux")
		})
		Expect(tally.DidRun).To(Equal(chaosCallers))
	})
})

// hold keeps actions under way in the server "shell", until release.
func hold(a agent) {
	GinkgoHelper()
	Expect(a.run("shell", "mkdir "+chaosHold)).To(printed(""))
}

func awaitHeld(a agent, actions int) {
	GinkgoHelper()
	Eventually(a.run).WithArguments("shell", "ls "+chaosHold).Should(printed(WithTransform(strings.Fields, HaveLen(actions))))
}

func release(a agent) {
	GinkgoHelper()
	Expect(a.run("shell", "mv "+chaosHold+" $(mktemp -d -p /var/tmp)")).To(printed(""))
}

// load is callers in the agent's pod, which send numbered actions to a Shell.
type load struct {
	agent agent
	// server is the agent's name in the profile that leads to the Shell.
	server string
	// dir holds the replies, in the agent's container.
	dir string
	// journal lists the executions, in the server's workspace.
	journal string
}

func startLoad(a agent) load {
	GinkgoHelper()
	return startCallers(a, "shell", plainPost)
}

// startKeyedLoad sends each batch to one router or two. The second one's results go to the file "repeat".
func startKeyedLoad(a agent, agentName, token string, routers []string) load {
	GinkgoHelper()
	var post strings.Builder
	for i, url := range routers {
		fmt.Fprintf(&post, keyedPost, url, token, []string{"reply", "repeat"}[i])
	}
	return startCallers(a, agentName, post.String()+"wait")
}

func startCallers(a agent, agentName, post string) load {
	GinkgoHelper()
	dir := strings.TrimSpace(a.bash("mktemp -d"))
	l := load{agent: a, server: agentName, dir: dir, journal: path.Base(dir)}
	DeferCleanup(func() { l.bash("touch stop") })
	caller := fmt.Sprintf(chaosCaller, chaosBatch, l.journal, chaosHold, agentName, post)
	l.bash(fmt.Sprintf("for i in {1..%d}; do { %s; touch $i.done; } &>/dev/null & done", chaosCallers, caller))
	return l
}

func (l load) bash(script string) string {
	GinkgoHelper()
	return l.agent.bash("cd " + l.dir + "; " + script)
}

// awaitSuccesses waits for more batches with a success than can be under way now.
func (l load) awaitSuccesses() {
	GinkgoHelper()
	successes := func() int {
		return len(strings.Fields(l.bash(`grep -rl --include=reply '"status":"success"' . || true`)))
	}
	Eventually(successes).Should(BeNumerically(">", successes()+3*chaosCallers))
}

// finish stops the callers, and holds what they were told against the journal.
func (l load) finish() chaos.Tally {
	GinkgoHelper()
	Eventually(l.bash).WithArguments("touch stop; echo *.done").Should(WithTransform(strings.Fields, HaveLen(chaosCallers)))
	sent := chaosBatch * len(strings.Fields(l.bash("echo *.batch")))

	journal := l.agent.run(l.server, "cat "+l.journal)
	Expect(journal).To(printed(Not(BeEmpty())))
	var executions []int
	for line := range strings.Lines(journal.Result.Stdout) {
		executions = append(executions, actionNumber(line))
	}
	return chaos.Check(sent, chaosResults(l.bash("cat *.batch/reply")), executions)
}

// actionNumber gives 0, which the check reports, for what is no number.
func actionNumber(text string) int {
	number, _ := strconv.Atoi(strings.TrimSpace(text))
	return number
}

func chaosResults(replies string) (results []chaos.Result) {
	GinkgoHelper()
	for decoder := json.NewDecoder(strings.NewReader(replies)); decoder.More(); {
		var reply struct {
			Results []struct {
				result
				CallID string `json:"call_id"`
			}
		}
		Expect(decoder.Decode(&reply)).To(Succeed(), replies)
		for _, r := range reply.Results {
			results = append(results, chaos.Result{Action: actionNumber(r.CallID), Status: r.Status, Error: r.Error, Echo: actionNumber(r.Result.Stdout)})
		}
	}
	return results
}
