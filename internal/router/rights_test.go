package router

import (
	"fmt"
	"strings"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/mcp/mcptest"
	"github.com/saucer-mcp/saucer/internal/mcp/watch"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
	"github.com/saucer-mcp/saucer/internal/router/policy"
)

var _ = ginkgo.Describe("The rights of the console", func() {
	const (
		withAnn = "callers: [{name: ann, token: the-token-of-ann}]\n"
		all     = "screen jobs control"
	)
	ann := Caller{Identity: policy.Identity{Name: "ann", Proof: policy.ByToken, Subject: "ann"}}
	ownToken := Caller{Identity: policy.Identity{Name: "token"}}

	// allowed names what a caller may ask of a server with a screen and jobs, whose entry has this filter.
	allowed := func(caller Caller, filter, rules string, opts Options) string {
		ginkgo.GinkgoHelper()
		var tools []mcptest.Tool
		for _, name := range append(mcpfile.ScreenTools(), "capture_window_screenshot", "job_list", "job_output") {
			tools = append(tools, mcptest.Tool{Name: name})
		}
		server := mcptest.Start(ginkgo.GinkgoTB(), mcptest.Sessions, tools...)
		text := fmt.Sprintf("A: {default: {action: [{namespace: S, %s, tools: {%s}}]}}", server.Keys(), filter)
		file, err := mcpfile.Parse("mcp.yaml", []byte(text))
		gomega.Expect(err).NotTo(gomega.HaveOccurred())
		opts.Policy, err = policy.Parse("policy.yaml", []byte(rules))
		gomega.Expect(err).NotTo(gomega.HaveOccurred())
		r := New(file, opts)
		defer r.Close()
		gomega.Eventually(r.Answering).Should(gomega.BeTrue())
		entries, done, err := r.attach(Computer{Agent: "A"}, toCall)
		gomega.Expect(err).NotTo(gomega.HaveOccurred())
		defer done()

		var granted []string
		for _, need := range []watch.What{watch.Screen, watch.Jobs, watch.Control} {
			if err := r.mayWatch(caller, entries, need); err != nil {
				gomega.Expect(err).To(gomega.MatchError(ErrForbidden))
			} else {
				granted = append(granted, string(need))
			}
		}
		return strings.Join(granted, " ")
	}

	ginkgo.DescribeTable("go as far as a token's tools", func(filter, want string) {
		gomega.Expect(allowed(ownToken, filter, "", Options{})).To(gomega.Equal(want))
	},
		ginkgo.Entry(nil, "", all),
		ginkgo.Entry(nil, "deny: [screen_capture]", "jobs control"),
		ginkgo.Entry(nil, "deny: [job_output]", "screen control"),
		ginkgo.Entry(nil, "deny: [screen_click]", "screen jobs"),
		ginkgo.Entry(nil, "deny: [screen_type]", "screen jobs"),
		ginkgo.Entry(nil, "allow: [capture_window_screenshot]", ""))

	ginkgo.DescribeTable("go as far as the rules do without an approver, whatever the arguments", func(rule, want string) {
		gomega.Expect(allowed(ann, "", withAnn+"rules: ["+rule+"]", Options{})).To(gomega.Equal(want))
	},
		ginkgo.Entry(nil, "", "screen jobs"),
		ginkgo.Entry(nil, `{when: 'tool == "screen_capture"', action: Ask, approvers: [ann]}`, "jobs"),
		ginkgo.Entry(nil, `{when: 'caller.name == "ann"', action: Deny}`, ""),
		ginkgo.Entry(nil, `{when: 'tool == "job_output" && has(arguments.job_id)', action: Deny}`, "screen"),
		ginkgo.Entry(nil, `{when: '!has(arguments.job_id)', action: Allow}, {when: 'true', action: Deny}`, ""))

	ginkgo.DescribeTable("go further for a caller whom the policy names", func(caller Caller, console, want string) {
		rules := withAnn + "rules: [{when: 'true', action: Deny}]\nconsole: " + console
		gomega.Expect(allowed(caller, "deny: ['*']", rules, Options{})).To(gomega.Equal(want))
	},
		ginkgo.Entry("to watch", ann, "{watch: [ann]}", "screen jobs"),
		ginkgo.Entry("to take over", ann, "{takeOver: [ann]}", all),
		ginkgo.Entry("but not for the router's own token", ownToken, "{takeOver: [token]}", ""))

	ginkgo.It("are none for a caller who has been removed, and all for the user of a console's own router", func() {
		gomega.Expect(allowed(ann, "", "console: {takeOver: [ann]}", Options{})).To(gomega.BeEmpty())
		gomega.Expect(allowed(ownToken, "deny: ['*']", withAnn, Options{Console: true})).To(gomega.Equal(all))
	})
})
