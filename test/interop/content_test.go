//go:build interop

package interop_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
	"github.com/tidwall/gjson"

	"github.com/saucer-mcp/saucer/internal/mcp/mcptest"
)

// These lack only the label of a server.
const (
	sharedDocument = "demo://resource/static/document/instructions.md#server="
	sharedTemplate = "demo://resource/dynamic/text/{resourceId}#server="
	sharedNote     = "demo://resource/session/note.gz#server="
)

// contentTour is what testdata/content_client.ts and content_client.py print. Its maps are by listed name.
type contentTour struct {
	Revision, Instructions, Ambiguous                 string
	Tools, Members                                    []string
	Documents, Templates, Prompts, Links, Identifiers map[string]string
}

func expectContentTour(era mcptest.Era, program string, args ...string) {
	GinkgoHelper()
	client := launch(program, args...).Wait()
	Expect(client).To(gexec.Exit(0))
	var seen contentTour
	Expect(json.Unmarshal(client.Out.Contents(), &seen)).To(Succeed())

	Expect(seen.Revision).To(BeEquivalentTo(era))
	Expect(seen.Instructions).To(haveAllInstructions())
	Expect(seen.Tools).To(ContainElements("one_echo", "two_echo"))
	Expect(seen.Documents).To(fromEachServer(sharedDocument, "# Everything Server", "FastMCP's document"))
	Expect(seen.Templates).To(fromEachServer(sharedTemplate, "Resource 7: This is a plaintext", "FastMCP's text 7"))
	Expect(seen.Links).To(Equal(map[string]string{sharedNote + "One": "kept-by-one", sharedNote + "Two": "kept-by-two"}))
	Expect(seen.Prompts).To(Equal(map[string]string{
		"One.args-prompt":  "What's weather in Zürich?",
		"Two.args-prompt":  "What's weather in Zürich?",
		"Fast.args-prompt": "FastMCP asks about Zürich",
	}))
	Expect(seen.Ambiguous).To(ContainSubstring(`ask for "One.args-prompt" or "Two.args-prompt" or "Fast.args-prompt"`))
	Expect(seen.Members).To(HaveExactElements("David", "Eve", "Frank"))
	// FastMCP completes nothing, which is no error to the client.
	Expect(seen.Identifiers).To(Equal(map[string]string{
		sharedTemplate + "One": "7", sharedTemplate + "Two": "7", sharedTemplate + "Fast": "",
	}))
}

func fromEachServer(name, everything, fastmcp string) OmegaMatcher {
	return And(HaveLen(3), HaveKeyWithValue(name+"One", HavePrefix(everything)),
		HaveKeyWithValue(name+"Two", HavePrefix(everything)), HaveKeyWithValue(name+"Fast", fastmcp))
}

func haveAllInstructions() OmegaMatcher {
	return MatchRegexp(`(?s)^# Server One\n.*"one_".*# Everything Server.*# Server Two\n.*# Server Fast\n\nAsk FastMCP last\.$`)
}

// inspector returns a function that runs the Inspector's command line once against a URL or a command.
func inspector(target []string, era string) func(method string, flags ...string) gjson.Result {
	GinkgoHelper()
	entry := map[string]any{"command": target[0], "args": target[1:]}
	if len(target) == 1 {
		entry = map[string]any{"type": "http", "url": target[0], "headers": map[string]string{"Authorization": "Bearer " + token}}
	}
	entry["protocolEra"] = era
	text, err := json.Marshal(entry)
	Expect(err).NotTo(HaveOccurred())
	path := filepath.Join(GinkgoT().TempDir(), "mcp.json")
	Expect(os.WriteFile(path, fmt.Appendf(nil, `{"mcpServers":{"saucer":%s}}`, text), 0o600)).To(Succeed())

	// The variable keeps the Inspector out of the developer's keychain.
	command := []string{
		"MCP_INSPECTOR_SECRET_STORE=memory", node, "testdata/node_modules/.bin/mcp-inspector",
		"--cli", "--config", path, "--server", "saucer",
	}
	return func(method string, flags ...string) gjson.Result {
		GinkgoHelper()
		session := launch("env", slices.Concat(command, []string{"--method", method}, flags)...).Wait()
		Expect(session).To(gexec.Exit(0))
		return gjson.ParseBytes(session.Out.Contents())
	}
}

var _ = Describe("With three servers that share URIs and prompt names", Ordered, ContinueOnFailure, func() {
	// targets has the router's URL or command, by transport.
	var targets map[string][]string

	BeforeAll(func() {
		everything := func() string { return nodeServer(official("server-everything"), "streamableHttp") + "/mcp" }
		path := filepath.Join(GinkgoT().TempDir(), "mcp.yaml")
		file := fmt.Appendf(nil, `A: {default: {action: [
  {namespace: One, prefix: one_, type: http, url: %q},
  {namespace: Two, prefix: two_, type: http, url: %q},
  {namespace: Fast, type: http, url: %q}]}}`, everything(), everything(), listening(python, "testdata/content_server.py")+"/mcp")
		Expect(os.WriteFile(path, file, 0o600)).To(Succeed())
		targets = map[string][]string{
			"http":  {listening(saucer, "router", "--listen", "127.0.0.1:0", "--config", path) + "/mcp/A"},
			"stdio": {saucer, "router", "--stdio", "--config", path},
		}
	})

	DescribeTable("the official TypeScript client uses all that each has", func(era mcptest.Era, transport string) {
		expectContentTour(era, node, append([]string{"testdata/content_client.ts", string(era)}, targets[transport]...)...)
	},
		Entry("over HTTP with a session", mcptest.Sessions, "http"),
		Entry("over stateless HTTP", mcptest.Stateless, "http"),
		Entry("over stdio with a session", mcptest.Sessions, "stdio"),
		Entry("over stateless stdio", mcptest.Stateless, "stdio"),
	)

	DescribeTable("the official Python client uses all that each has", func(transport string) {
		expectContentTour(mcptest.Sessions, python, append([]string{"testdata/content_client.py"}, targets[transport]...)...)
	},
		Entry("over HTTP", "http"),
		Entry("over stdio", "stdio"),
	)

	// Its command line has no method for completion.
	DescribeTable("the Inspector's command line uses tools, resources and prompts", func(era mcptest.Era, transport string) {
		inspect := inspector(targets[transport], map[mcptest.Era]string{mcptest.Sessions: "legacy", mcptest.Stateless: "modern"}[era])
		greeting := inspect("initialize")
		Expect(greeting.Get("protocolVersion").Str).To(BeEquivalentTo(era))
		Expect(greeting.Get("instructions").Str).To(haveAllInstructions())

		link := inspect("tools/call", "--tool-name", "two_get-resource-links", "--tool-arg", "count=1").Get("content.1.uri").Str
		Expect(link).To(Equal("demo://resource/dynamic/blob/1#server=Two"))
		blob := inspect("resources/read", "--uri", link).Get("contents.0.blob").Str
		Expect(base64.StdEncoding.DecodeString(blob)).To(HavePrefix("Resource 1: This is a base64 blob"))

		Expect(inspect("resources/list").Get("resources.#.uri").Value()).To(
			ContainElements(sharedDocument+"One", sharedDocument+"Two", sharedDocument+"Fast"))
		Expect(inspect("resources/templates/list").Get("resourceTemplates.#.uriTemplate").Value()).To(
			ContainElements(sharedTemplate+"One", sharedTemplate+"Two", sharedTemplate+"Fast"))
		expanded := inspect("resources/read", "--uri", "demo://resource/dynamic/text/7#server=Fast")
		Expect(expanded.Get("contents.0.text").Str).To(Equal("FastMCP's text 7"))

		Expect(inspect("prompts/list").Get("prompts.#.name").Value()).To(
			ContainElements("One.args-prompt", "Two.args-prompt", "Fast.args-prompt"))
		prompt := inspect("prompts/get", "--prompt-name", "Fast.args-prompt", "--prompt-args", "city=Zürich")
		Expect(prompt.Get("messages.0.content.text").Str).To(Equal("FastMCP asks about Zürich"))
	},
		Entry("over stateless HTTP", mcptest.Stateless, "http"),
		Entry("over stdio with a session", mcptest.Sessions, "stdio"),
	)
})
