package main

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
	"github.com/tidwall/gjson"
)

// logo is no UTF-8, and has what a filter for text would change.
const logo = "\x89PNG\r\n\x1a\n\x00\xff\x1b"

// openArchive starts a server with the same resources and prompts as every other archive, in pages of one.
func openArchive(name string) *httptest.Server {
	archive := server.NewMCPServer(name, "1", server.WithPaginationLimit(1))
	read := func(_ context.Context, r mcp.ReadResourceRequest) ([]mcp.ResourceContents, error) {
		switch uri := r.Params.URI; uri {
		case "file:///logo":
			blob := base64.StdEncoding.EncodeToString([]byte(logo))
			return []mcp.ResourceContents{mcp.BlobResourceContents{URI: uri, MIMEType: "image/png", Blob: blob}}, nil
		case "note://torn":
			return nil, errors.New("the page is torn")
		default:
			return []mcp.ResourceContents{mcp.TextResourceContents{URI: uri, Text: name + " has\a " + uri}}, nil
		}
	}
	archive.AddResource(mcp.NewResource("file:///logo", "logo", mcp.WithMIMEType("image/png")), read)
	archive.AddResource(mcp.NewResource("file:///plan", "plan", mcp.WithResourceDescription("The plan.\n\nAt length.")), read)
	archive.AddResourceTemplate(mcp.NewResourceTemplate("note://{id}", "note"), read)
	review := mcp.NewPrompt("review", mcp.WithPromptDescription("Review a branch."),
		mcp.WithArgument("branch", mcp.RequiredArgument()), mcp.WithArgument("tone"))
	archive.AddPrompt(review, func(_ context.Context, r mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
		return mcp.NewGetPromptResult("A review", []mcp.PromptMessage{
			mcp.NewPromptMessage(mcp.RoleUser, mcp.NewTextContent(name+" reviews "+r.Params.Arguments["branch"])),
			mcp.NewPromptMessage(mcp.RoleAssistant, mcp.NewImageContent("cGl4ZWxz", "image/png")),
		}), nil
	})
	web := httptest.NewServer(server.NewStreamableHTTPServer(archive))
	DeferCleanup(web.Close)
	DeferCleanup(unplug, web)
	return web
}

func unplug(web *httptest.Server) {
	_ = web.Listener.Close()
	web.CloseClientConnections()
}

// archives returns a file in which the agent A has two archives, B has one and a server that is down, and C
// has only that server.
func archives() string {
	entry := func(name, url string) string {
		return fmt.Sprintf("{namespace: %s, type: http, url: %q}", name, url)
	}
	east, west := entry("East", openArchive("East").URL), entry("West", openArchive("West").URL)
	const gone = "{namespace: Gone, type: stdio, command: ./no-such-server, connect_timeout: 1s}"
	return fmt.Sprintf("A: {default: {action: [%s, %s]}}\nB: {default: {action: [%s, %s]}}\nC: {default: {action: [%s]}}\n",
		east, west, east, gone, gone)
}

var _ = DescribeTableSubtree("Resources and prompts at the command line", func(flag string) {
	var (
		u     user
		where string
	)
	BeforeEach(func() {
		u, where = newUser(), "mcp.yaml"
		if flag == "--url" {
			_, where = u.startRouter(archives())
		} else {
			u.write(where, archives())
		}
	})
	as := func(agent string, args ...string) []string { return append(args, flag, where, "--agent", agent) }
	run := func(args ...string) outcome { return u.run(as("A", args...)...) }

	It("are listed from all pages of all servers", func() {
		Expect(run("resources")).To(Equal(outcome{Out: `URI                       NAME  TYPE       DESCRIPTION
file:///logo#server=East  logo  image/png
file:///logo#server=West  logo  image/png
file:///plan#server=East  plan             The plan.
file:///plan#server=West  plan             The plan.
note://{id}#server=East   note
note://{id}#server=West   note
`}))
		Expect(run("prompts")).To(Equal(outcome{Out: `NAME         ARGUMENTS      DESCRIPTION
East.review  branch [tone]  Review a branch.
West.review  branch [tone]  Review a branch.
`}))
	})

	It("go into a pipe as they are", func() {
		Expect(run("resources", "file:///logo#server=East")).To(Equal(outcome{Out: logo}))
		Expect(run("resources", "file:///plan#server=West")).To(Equal(outcome{Out: "West has\a file:///plan"}))
		Expect(run("resources", "note://7#server=East")).To(Equal(outcome{Out: "East has\a note://7"}))
		Expect(run("prompts", "West.review", "branch=a=é").Out).To(
			MatchRegexp(`^user: West reviews a=é\nassistant: \{.*"cGl4ZWxz".*\}\n$`))
	})

	It("reach a terminal without control characters, and with their images in files", func() {
		shown := func(args ...string) string { return u.atTerminal(as("A", args...)...).shown(0) }
		Expect(shown("resources", "file:///plan#server=East")).To(HaveSuffix(`East has\u0007 file:///plan` + "\r\n"))
		Expect(shown("resources", "file:///logo#server=East")).To(HaveSuffix("11 bytes, saved as resource-1.png\r\n"))
		Expect(shown("prompts", "East.review", "branch=main")).To(HaveSuffix("saved as East_review-1.png\r\n"))
		Expect(os.ReadFile(filepath.Join(u.home, "resource-1.png"))).To(BeEquivalentTo(logo))
		Expect(os.ReadFile(filepath.Join(u.home, "East_review-1.png"))).To(BeEquivalentTo("pixels"))
	})

	It("are one line of JSON with -o json", func() {
		at := func(path string, args ...string) string {
			GinkgoHelper()
			got := run(append(args, "-o", "json")...)
			Expect(got).To(And(HaveField("Status", 0), HaveField("Out", MatchRegexp(`^\{.*\}\n$`))))
			return gjson.Get(got.Out, path).Raw
		}
		Expect(at("[resources.#,resourceTemplates.1.uriTemplate]", "resources")).To(MatchJSON(`[4,"note://{id}#server=West"]`))
		Expect(at("@this", "resources", "note://7#server=East")).To(
			MatchJSON(`{"contents":[{"uri":"note://7#server=East","text":"East has\u0007 note://7"}]}`))
		Expect(at("prompts.#.name", "prompts")).To(MatchJSON(`["East.review","West.review"]`))
		Expect(at("[description,messages.0.content.text]", "prompts", "East.review", "branch=main")).To(
			MatchJSON(`["A review","East reviews main"]`))
	})

	It("exit with 2 for a wrong call, and with 1 for a server's failure", func() {
		Expect(run("resources", "file:///plan")).To(exitWith(2, `ask for "file:///plan#server=East" or`))
		Expect(run("resources", "file:///none")).To(exitWith(2, `unknown resource "file:///none"`))
		Expect(run("resources", "file:///nöne #server=East")).To(exitWith(2, "not found"))
		Expect(run("resources", "file:///plan#server=North")).To(exitWith(2, `no server "North"`))
		Expect(run("resources", "")).To(exitWith(2, "leave it out to list the resources"))
		Expect(run("prompts", "none")).To(exitWith(2, `unknown prompt "none"`))
		Expect(run("prompts", "East.review", "main")).To(exitWith(2, "KEY=VALUE"))
		Expect(run("prompts", "East.review", "branch=a", "branch=b")).To(exitWith(2, "given twice"))
		Expect(run("prompts", "East.review")).To(exitWith(2, "branch is required"))
		Expect(run("prompts", "East.review", "branch=a", "tome=b")).To(exitWith(2, `unknown argument "tome"`))
		Expect(u.run(as("B", "prompts", "review")...)).To(exitWith(2, "branch is required"))
		Expect(u.run(as("Nobody", "prompts")...)).To(exitWith(2, "Nobody"))
		Expect(run("resources", "note://torn#server=East")).To(And(exitWith(1, "the page is torn"), HaveField("Out", "")))
	})

	It("are not said to be absent where their server is down", func() {
		Expect(u.run(as("B", "resources", "file:///plan#server=East")...)).To(exitWith(0, ""))
		Expect(u.run(as("B", "resources", "file:///plan#server=Gone")...)).To(exitWith(1, "no-such-server"))
		Expect(u.run(as("C", "prompts", "review")...)).To(exitWith(1, "no-such-server"))
		Expect(u.run(as("B", "prompts")...)).To(And(exitWith(0, "no-such-server"), HaveField("Out", ContainSubstring("East.review"))))
		Expect(u.run(as("C", "resources")...)).To(exitWith(1, "no-such-server"))
	})
},
	Entry("with --config", "--config"),
	Entry("with --url", "--url"),
)

var _ = Describe("Resources and prompts of a server that has stopped", func() {
	It("leave the others' listed, with one remark", func() {
		plain := server.NewMCPServer("Plain", "1")
		plain.AddResource(mcp.NewResource("file:///list", "no templates here"), nil)
		web := httptest.NewServer(server.NewStreamableHTTPServer(plain))
		DeferCleanup(web.Close)
		u, west := newUser(), openArchive("West")
		_, url := u.startRouter(fmt.Sprintf(`A: {default: {action: [
  {namespace: Plain, type: http, url: %q}, {namespace: West, type: http, url: %q}]}}`, web.URL, west.URL))
		Expect(u.run("prompts", "--url", url).Out).To(ContainSubstring("West.review"))
		unplug(west)

		got := u.run("resources", "--url", url)
		Expect(got).To(And(HaveField("Status", 0), HaveField("Out", ContainSubstring("file:///list#server=Plain"))))
		Expect(strings.Count(got.Err, "server West")).To(Equal(1), got.Err)
		Expect(u.run("prompts", "--url", url, "-o", "json")).To(And(exitWith(1, "server West"), HaveField("Out", `{"prompts":[]}`+"\n")))
	})
})

var _ = Describe("Observing resources and prompts", func() {
	// use makes four requests for an item, and one for a list.
	use := func(flags ...string) observed {
		o := observed{user: newUser()}
		o.Session, o.url = o.startRouter(archives(), flags...)
		for _, args := range [][]string{
			{"resources"},
			{"resources", "file:///plan#server=East"},
			{"resources", "note://torn#server=West"},
			{"prompts", "West.review", "branch=private"},
			{"prompts", "invented"},
		} {
			Eventually(o.start(append(args, "--url", o.url, "--agent", "A")...)).Should(gexec.Exit())
		}
		return o
	}

	It("gives each request one audit line that names its item, and one count that does not", func() {
		o := use()
		metrics := o.metrics()
		Expect(strings.Split(metrics, "\n")).To(ContainElements(
			`saucer_commands_total{agent="A",server="East",status="success",tool="resources/read"} 1`,
			`saucer_commands_total{agent="A",server="West",status="failure",tool="resources/read"} 1`,
			`saucer_commands_total{agent="A",server="West",status="success",tool="prompts/get"} 1`,
			`saucer_commands_total{agent="A",server="",status="failure",tool="prompts/get"} 1`,
			`saucer_command_duration_seconds_count{agent="A",server="East",status="success",tool="resources/read"} 1`,
		))
		Expect(metrics).NotTo(MatchRegexp("file:///|note://|review|invented"))
		log := o.log()
		Expect(audited(log, "door", "agent", "server", "tool", "name", "status", "reason")).To(HaveExactElements(
			"mcp|A|East|resources/read|file:///plan#server=East|success|",
			"mcp|A|West|resources/read|note://torn#server=West|failure|tool_error",
			"mcp|A|West|prompts/get|West.review|success|",
			"mcp|A||prompts/get|invented|failure|invalid",
		))
		Expect(log).NotTo(MatchRegexp("private|East has|is torn"))
	})

	It("adds arguments and contents with --audit full", func() {
		log := use("--audit", "full").log()
		Expect(audited(log, "arguments", "result", "error")).To(HaveExactElements(
			ContainSubstring("East has"), ContainSubstring("the page is torn"),
			MatchRegexp(`"branch":"private".*\|.*West reviews private`), ContainSubstring("unknown prompt"),
		))
	})
})
