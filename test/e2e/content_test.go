//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// contentReply holds the parts of MCP's replies about resources and prompts that the specs look at.
type contentReply struct {
	Error  *struct{ Message string }
	Result struct {
		Resources []struct{ URI string }
		Prompts   []struct{ Name string }
		Contents  []struct{ Text string }
		Messages  []struct{ Content struct{ Text string } }
	}
}

// askMCP sends one request to a router's MCP door from the agent's container, in a session of its own.
func (a agent) askMCP(agentName, method, params string) contentReply {
	GinkgoHelper()
	output := a.bash(fmt.Sprintf(`set -e
		mcp() {
			curl -sS '%s/mcp/%s' -H 'Authorization: Bearer %s' -H 'Accept: application/json, text/event-stream' "$@"
		}
		session=$(mcp -o /dev/null -w '%%header{mcp-session-id}' --json '{"jsonrpc": "2.0", "id": 0, "method": "initialize",
			"params": {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "e2e", "version": "1"}}}')
		mcp -H "Mcp-Session-Id: $session" --json '{"jsonrpc": "2.0", "method": "notifications/initialized"}'
		mcp -H "Mcp-Session-Id: $session" --json '{"jsonrpc": "2.0", "id": 1, "method": %q, "params": %s}'`,
		a.url, agentName, a.token, method, params))
	// The reply is the whole body, or the data of a stream's last event.
	body := output
	for line := range strings.Lines(output) {
		if data, isData := strings.CutPrefix(line, "data:"); isData {
			body = data
		}
	}
	var reply contentReply
	Expect(json.Unmarshal([]byte(body), &reply)).To(Succeed(), output)
	return reply
}

var _ = Describe("A server's resources and prompts", Ordered, ContinueOnFailure, func() {
	const (
		document = "demo://resource/static/document/architecture.md"
		other    = "demo://resource/static/document/features.md"
		prompt   = `{"name": "E.simple-prompt"}`
	)
	var sidecar, router agent
	uriOf := func(own string) string { return fmt.Sprintf(`{"uri": "%s#server=E"}`, own) }
	refused := HaveField("Error", Not(BeNil()))

	BeforeAll(func() {
		ns := newNamespace()
		ns.apply(server("everything", "{"+everything("http")+"}"), fmt.Sprintf(
			`{apiVersion: saucer.dev/v1alpha1, kind: ComputerProfile, metadata: {name: lab}, spec: {router: {}, agents: [
			{name: whole, roots: [{name: default, action: [{name: E, serverRef: {name: everything}}]}]},
			{name: narrowed, roots: [{name: default, action: [{name: E, serverRef: {name: everything},
				tools: {allow: [echo]}}]}]},
			{name: chosen, roots: [{name: default, action: [{name: E, serverRef: {name: everything},
				resources: {allow: [%q]}}]}]}]}}`, document), agentPod())
		ns.waitReady("computerprofile/lab")
		sidecar = ns.agent()
		router = agent{ns, ns.get("computerprofile/lab", ".status.router.url"), ns.secretToken("lab-router-token")}
	})

	It("are listed, read and got through a router and a gate", func() {
		for _, a := range []agent{router, sidecar} {
			Expect(a.askMCP("whole", "resources/list", `{}`).Result.Resources).
				To(ContainElements(HaveField("URI", document+"#server=E"), HaveField("URI", other+"#server=E")))
			Expect(a.askMCP("whole", "resources/read", uriOf(document)).Result.Contents).
				To(ConsistOf(HaveField("Text", ContainSubstring("Architecture"))))
			Expect(a.askMCP("whole", "prompts/list", `{}`).Result.Prompts).
				To(ContainElement(HaveField("Name", "E.simple-prompt")))
			Expect(a.askMCP("whole", "prompts/get", prompt).Result.Messages).
				To(ConsistOf(HaveField("Content.Text", ContainSubstring("simple prompt"))))
		}
	})

	It("are not there for an entry that narrows its tools", func() {
		Expect(router.call("narrowed", "echo", `{"message": "on"}`)).To(returned("Echo: on"))
		Expect(router.askMCP("narrowed", "resources/list", `{}`).Result.Resources).To(BeEmpty())
		Expect(router.askMCP("narrowed", "prompts/list", `{}`).Result.Prompts).To(BeEmpty())
		Expect(router.askMCP("narrowed", "resources/read", uriOf(document))).To(refused)
		Expect(router.askMCP("narrowed", "prompts/get", prompt)).To(refused)
	})

	It("are only those that an entry's filter allows", func() {
		for _, a := range []agent{router, sidecar} {
			Expect(a.askMCP("chosen", "resources/list", `{}`).Result.Resources).
				To(ConsistOf(HaveField("URI", document+"#server=E")))
			Expect(a.askMCP("chosen", "resources/read", uriOf(other))).To(refused)
		}
	})
})
