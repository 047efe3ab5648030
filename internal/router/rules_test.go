package router_test

import (
	"context"
	"encoding/json"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/mcpfile"
	"github.com/saucer-mcp/saucer/internal/router"
	"github.com/saucer-mcp/saucer/internal/router/approvals"
	"github.com/saucer-mcp/saucer/internal/router/policy"
)

func named(name string) policy.Identity {
	return policy.Identity{Name: name, Proof: policy.ByToken, Subject: name}
}

// policyOf writes a policy for callers, whose names are in one text.
func policyOf(callers string, rules ...string) *policy.Policy {
	GinkgoHelper()
	var listed []string
	for name := range strings.FieldsSeq(callers) {
		listed = append(listed, fmt.Sprintf("{name: %s, token: the-long-token-of-%[1]s}", name))
	}
	return parsePolicy("callers: [" + strings.Join(listed, ", ") + "]\nrules: [" + strings.Join(rules, ", ") + "]")
}

func parsePolicy(text string) *policy.Policy {
	GinkgoHelper()
	parsed, err := policy.Parse("policy.yaml", []byte(text))
	Expect(err).NotTo(HaveOccurred())
	return parsed
}

func startRuled(file string, p *policy.Policy) fixture {
	GinkgoHelper()
	return startWith(file, router.Options{Policy: p, Approvals: new(approvals.Desk)})
}

func requestOf(caller string, c router.Command) router.Request {
	return router.Request{Caller: router.Caller{Identity: named(caller)}, Computer: agent, Method: "tools/call", Command: c}
}

func (r fixture) as(caller string, c router.Command) router.Outcome {
	return r.Do(context.Background(), requestOf(caller, c))
}

func (r fixture) beginAs(caller string, c router.Command) <-chan router.Outcome {
	outcome := make(chan router.Outcome, 1)
	go func() { outcome <- r.as(caller, c) }()
	return outcome
}

func (r fixture) listedTo(caller string) (names []string) {
	GinkgoHelper()
	definitions, err := r.Definitions(context.Background(), router.Caller{Identity: named(caller)}, agent)
	Expect(err).NotTo(HaveOccurred())
	for _, definition := range definitions {
		names = append(names, definition.Name)
	}
	return names
}

func endFor(reason router.Reason, parts ...string) OmegaMatcher {
	return And(failWith(parts...), HaveField("Reason", reason))
}

var ran = HaveField("Status", router.Success)

var _ = Describe("A policy", func() {
	const ciOnlyReads = `{when: 'tool == "write" && caller.name == "ci"', action: Deny, message: CI may only read}`
	read, write := says("read", "read"), says("write", "written")

	It("keeps a denied command from its server, and no other", func() {
		server := serve(read, write)
		r := startRuled(actions(entry("Files", server)), policyOf("ci bob", ciOnlyReads))
		Expect(r.as("ci", command("write"))).To(endFor(router.Denied, "was not sent", "rules[0]", "CI may only read"))
		Expect(server.Calls()).To(BeEmpty())
		Expect(r.as("ci", command("read"))).To(ran)
		Expect(r.as("bob", command("write"))).To(ran)
	})

	It("goes by the names of the file and the server, however the caller spells them", func() {
		server := serve(write)
		rule := `{action: Deny, when: 'tool == "write" && root == "default" && server == "Files" && category == "action"'}`
		r := startRuled(both(entry("Notes", serve(says("my_write", ""))), entry("Files", server, "prefix: my_")),
			policyOf("ci", rule))
		byCategory := requestOf("ci", router.Command{ToolName: "my_write", ToolType: mcpfile.Action})
		byCategory.Computer.Root = "anything"
		flat := requestOf("ci", command("action_my_write"))
		flat.FromMCPClient = true
		byNamespace := requestOf("ci", router.Command{ToolName: "my_write", Namespace: "Files"})
		for _, request := range []router.Request{byCategory, flat, byNamespace} {
			Expect(r.Do(context.Background(), request)).To(endFor(router.Denied))
		}
		Expect(server.Calls()).To(BeEmpty())
	})

	It("binds the router's own token too", func() {
		r := startRuled(actions(entry("Files", serve(read))),
			policyOf("ci", `{when: 'caller.subject == "saucer:token"', action: Deny}`))
		Expect(r.run("read")).To(failWith("denied by rules[0]"))
		Expect(r.as("ci", command("read"))).To(ran)
	})

	It("denies where a rule cannot be evaluated", func() {
		r := startRuled(actions(entry("Files", serve(read))), policyOf("ci", `{when: 'arguments.path == "a"', action: Allow}`))
		Expect(r.as("ci", command("read"))).To(endFor(router.Denied, "path"))
	})

	It("lists to a caller only what it could call, and no namesake that a call would miss", func() {
		byArguments := `{when: 'tool == "read" && arguments.path == "secret"', action: Deny}`
		onFirst := `{when: 'tool == "write" && server == "First" && caller.name == "ci"', action: Deny}`
		r := startRuled(actions(entry("First", serve(read, write)), entry("Second", serve(write))),
			policyOf("ci bob", byArguments, onFirst))
		Expect(r.listedTo("ci")).To(ConsistOf("read"))
		Expect(r.listedTo("bob")).To(ConsistOf("read", "write"))

		var rows []router.Tool
		listing := router.Batch{Caller: router.Caller{Identity: named("ci")}, Computer: agent}
		listing.Commands = []router.Command{command("list_tools")}
		results, err := r.Execute(context.Background(), listing)
		Expect(results, err).To(HaveLen(1))
		Expect(json.Unmarshal(results[0].Value, &rows)).To(Succeed())
		Expect(rows).To(ConsistOf(HaveField("Name", "read")))
		Expect(r.StatusFor(listing.Caller)[0].Roots[0].Collisions).To(BeEmpty())
	})

	It("suggests no tool that it does not list", func() {
		r := startRuled(actions(entry("Files", serve(write))), policyOf("ci bob", ciOnlyReads))
		Expect(r.as("bob", command("writ")).Error).To(ContainSubstring(`"write"`))
		Expect(r.as("ci", command("writ")).Error).NotTo(ContainSubstring(`"write"`))
	})

	It("tells a watcher when new rules change its list", func(ctx SpecContext) {
		r := startRuled(actions(entry("Files", serve(read, write))), policyOf("ci"))
		digests := map[router.Digest]bool{}
		for digest := range r.Watch(ctx, router.Caller{Identity: named("ci")}, agent) {
			digests[digest] = true
			if len(digests) == 2 {
				break
			}
			r.ApplyPolicy(policyOf("ci", ciOnlyReads))
		}
		Expect(r.listedTo("ci")).To(ConsistOf("read"))
	}, SpecTimeout(time.Minute))

	It("cancels the commands of a caller that is removed, and leaves the others'", func() {
		slow, release := held("slow")
		server := serve(slow, read)
		r := startRuled(actions(entry("Files", server)), policyOf("ci bob"))
		cis, bobs := r.beginAs("ci", command("slow")), r.beginAs("bob", command("slow"))
		Eventually(server.Calls).Should(HaveLen(2))

		r.ApplyPolicy(policyOf("bob"))
		Eventually(cis).Should(Receive(endFor(router.UnknownOutcome, "removed from the policy")))
		Expect(r.as("ci", command("read"))).To(failWith("removed from the policy"))
		release()
		Eventually(bobs).Should(Receive(ran))
		Expect(server.Calls()).To(HaveLen(2))
	})

	It("holds a command that has waited for its server to the rules of the moment that it leaves", func() {
		slow, release := held("slow")
		server := serve(slow, write)
		asks := `{when: 'tool == "write"', action: Ask, approvers: [bob]}`
		r := startRuled(actions(entry("Files", server, "max_concurrency: 1")), policyOf("ci bob", asks))
		first := r.beginAs("bob", command("slow"))
		Eventually(server.Calls).Should(HaveLen(1))
		queued := r.beginAs("ci", command("write"))
		r.answer("bob", approvals.Answer{Approve: true})

		r.ApplyPolicy(policyOf("ci bob", ciOnlyReads))
		release()
		Eventually(first).Should(Receive(ran))
		Eventually(queued).Should(Receive(endFor(router.Denied)))
		Expect(server.Calls()).To(HaveLen(1))
	})

	It("lets no call through between an edit of both files and its reverse", func() {
		server := serve(read, write)
		offered, filtered := parse(actions(entry("Files", server))), parse(actions(entry("Files", server, "tools: {deny: [write]}")))
		ruled, open := policyOf("ci", ciOnlyReads), policyOf("ci")
		r := startRuled(actions(entry("Files", server)), ruled)
		Expect(r.as("ci", command("read"))).To(ran)

		ctx, stop := context.WithCancel(context.Background())
		var callers sync.WaitGroup
		for range 4 {
			callers.Go(func() {
				for ctx.Err() == nil {
					r.as("ci", command("write"))
					runtime.Gosched()
				}
			})
		}
		for range 500 {
			r.ApplyTogether(filtered, open)
			r.ApplyTogether(offered, ruled)
		}
		stop()
		callers.Wait()
		Expect(server.Calls()).To(HaveLen(1))
	})

	It("opens the entries that a router without one must not use", func() {
		file := actions(entry("Files", serve(read), fmt.Sprintf("unavailable: %q", mcpfile.NeedsPolicy)))
		Expect(start(file).run("read")).To(failWith("does not enforce"))
		Expect(startRuled(file, policyOf("ci")).run("read")).To(succeedWith(`"read"`))
	})
})
