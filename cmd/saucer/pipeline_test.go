package main

import (
	"os"
	"path/filepath"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"

	"github.com/saucer-mcp/saucer/internal/mcp/mcptest"
)

var _ = Describe("The pipeline", func() {
	throughBothDoors := func(o observed, tool, arguments string) {
		o.execute(`{"tool_name":"` + tool + `","parameters":` + arguments + `}`)
		o.call(`{"name":"` + tool + `","arguments":` + arguments + `}`)
	}

	DescribeTable("sends no arguments with a repeated key", func(arguments, path string) {
		o := startObserved(nil, "--audit=full")
		throughBothDoors(o, "echo", arguments)
		log := o.log()
		Expect(audited(log, "door", "status", "reason")).To(ConsistOf("http|failure|invalid", "mcp|failure|invalid"))
		Expect(audited(log, "error")).To(HaveEach(ContainSubstring(`the key "` + path + `" twice`)))
		Expect(o.server.Calls()).To(BeEmpty())
	},
		Entry("at the top", `{"k":1,"k":2}`, "k"),
		Entry("deep inside", `{"a":[0,{"k":1,"b":{"k":1},"k":2}]}`, "a/1/k"),
		Entry("in another spelling", `{"k":1,"\u006b":2}`, "k"),
	)

	It("sends no command that has two sets of arguments", func() {
		o := startObserved(nil)
		o.execute(`{"tool_name":"echo","parameters":{"a":1},"parameters":{"a":2}}`)
		o.call(`{"name":"echo","arguments":{"a":1},"arguments":{"a":2}}`)
		Expect(audited(o.log(), "status", "reason")).To(ConsistOf("failure|invalid", "failure|invalid"))
		Expect(o.server.Calls()).To(BeEmpty())
	})

	It("sends equal keys of different objects", func() {
		o := startObserved(nil)
		throughBothDoors(o, "echo", `{"k":{"k":1},"l":[{"k":1},{"k":"\"k\":"}],"K":2}`)
		Expect(audited(o.log(), "status")).To(ConsistOf("success", "success"))
	})

	DescribeTable("classifies a reply alike at each door", func(reply, want string) {
		o := startObserved(nil)
		o.server.SetTools(mcptest.Returning("odd", reply))
		o.server.Answer("tasks/get", `{"status":"odd"}`)
		o.server.Answer("tasks/cancel", `{}`)
		Eventually(func() string {
			_, body := exchange("GET", o.url+"/v1/status", "", "Authorization", "Bearer right")
			return gjson.Get(body, "agents.0.roots.0.servers.0.tools").Raw
		}).Should(Equal("1"))
		throughBothDoors(o, "odd", "{}")
		Expect(audited(o.log(), "status", "reason")).To(ConsistOf(want, want))
	},
		Entry(nil, `{"resultType":"task","taskId":"1"}`, "failure|unknown_outcome"),
		Entry(nil, `{"task":{"taskId":"1","status":"working"}}`, "failure|unknown_outcome"),
		Entry(nil, `[]`, "failure|unknown_outcome"),
		Entry(nil, `{"resultType":"complete","isError":true}`, "failure|tool_error"),
		Entry(nil, `{"content":[],"task":{}}`, "success|"),
	)

	It("gives each command an id of its own, and shows those under way", func() {
		o := startObserved(nil)
		o.execute(`{"tool_name":"echo","call_id":"same"},{"tool_name":"fail","call_id":"same"},{"tool_name":"echo"}`)
		done := make(chan struct{})
		go func() {
			defer GinkgoRecover()
			defer close(done)
			o.execute(`{"tool_name":"hang"}`)
		}()
		Eventually(o.metrics).Should(ContainSubstring("saucer_commands_in_flight 1\n"))
		<-done
		Expect(o.metrics()).To(ContainSubstring("saucer_commands_in_flight 0\n"))
		ids := audited(o.log(), "id")
		slices.Sort(ids)
		Expect(slices.Compact(ids)).To(And(HaveLen(4), Not(ContainElement(""))))
	})

	It("names the caller of each request, and not the one who opened its session", func() {
		dir := GinkgoT().TempDir()
		opener, sender := filepath.Join(dir, "opener"), filepath.Join(dir, "sender")
		Expect(os.WriteFile(opener, []byte("right"), 0o600)).To(Succeed())
		Expect(os.WriteFile(sender, []byte("other"), 0o600)).To(Succeed())
		o := startObserved(nil, "--token-file", opener, "--token-file", sender)
		o.call(`{"name":"echo"}`, "Authorization", "Bearer other", "User-Agent", "second")
		o.execute(`{"tool_name":"echo"}`)
		Expect(audited(o.log(), "door", "caller", "client")).To(ConsistOf("mcp|sender|second", "http|opener|tester"))
	})
})
