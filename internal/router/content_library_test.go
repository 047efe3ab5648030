package router_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"

	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
	"github.com/saucer-mcp/saucer/internal/router"
)

// library is a server with the same names as every other library. What it says starts with its own name.
type library struct {
	*server.MCPServer
	name, url string
	handler   http.Handler
	reads     atomic.Int32
	stop      func()
}

func openLibrary(name string, options ...server.ServerOption) *library {
	l := &library{name: name}
	options = append(options, server.WithInstructions("Ask "+name+" first."),
		server.WithCompletions(), server.WithResourceCompletionProvider(l))
	l.MCPServer = server.NewMCPServer(name, "1", options...)
	l.shelve("file:///docs/a.md", "file:///secret/key")
	l.AddResourceTemplate(mcp.NewResourceTemplate("note://{id}", "note"), l.read)
	l.AddPrompt(mcp.NewPrompt("review"), func(_ context.Context, r mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
		said := mcp.NewTextContent(name + " reviews " + r.Params.Arguments["branch"])
		return mcp.NewGetPromptResult("", []mcp.PromptMessage{mcp.NewPromptMessage(mcp.RoleUser, said)}), nil
	})
	l.AddTool(mcp.NewTool("link_"+name), func(context.Context, mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{mcp.NewResourceLink("note://7", "note", "", "")}}, nil
	})
	l.handler = server.NewStreamableHTTPServer(l.MCPServer)
	web := httptest.NewServer(l.handler)
	l.url = web.URL + "/mcp"
	l.stop = func() {
		_ = web.Listener.Close()
		web.CloseClientConnections()
	}
	DeferCleanup(web.Close)
	return l
}

func (l *library) shelve(uris ...string) {
	for _, uri := range uris {
		l.AddResource(mcp.NewResource(uri, "a resource"), l.read)
	}
}

func (l *library) read(_ context.Context, r mcp.ReadResourceRequest) ([]mcp.ResourceContents, error) {
	l.reads.Add(1)
	return []mcp.ResourceContents{mcp.TextResourceContents{URI: r.Params.URI, Text: l.name + " has " + r.Params.URI}}, nil
}

func (*library) CompleteResourceArgument(
	context.Context, string, mcp.CompleteArgument, mcp.CompleteContext,
) (*mcp.Completion, error) {
	return &mcp.Completion{Values: []string{"open", "private"}, Total: 2}, nil
}

func (l *library) entry(keys ...string) string {
	return fmt.Sprintf("{namespace: %q, type: http, url: %q, %s}", l.name, l.url, strings.Join(keys, ", "))
}

// reader is one caller's use of a router's content.
type reader struct {
	fixture
	caller router.Caller
}

func (r fixture) reader() reader { return reader{fixture: r} }

func (r fixture) readerNamed(name string) reader {
	return reader{r, router.Caller{Identity: named(name)}}
}

func (r reader) names(kind *router.Kind) []string {
	GinkgoHelper()
	names, cursor := []string{}, ""
	for {
		page, err := r.List(context.Background(), r.caller, agent, kind, cursor)
		Expect(err).NotTo(HaveOccurred())
		for _, item := range page.Items {
			key := map[*router.Kind]string{router.Resources: "uri", router.Templates: "uriTemplate", router.Prompts: "name"}[kind]
			names = append(names, rawjson.ParseObject(item).Text(key))
		}
		if cursor = page.Next; cursor == "" {
			return names
		}
	}
}

func (r reader) ask(method mcp.MCPMethod, command router.Command) router.Outcome {
	request := router.Request{Caller: r.caller, Computer: agent, Method: method, Command: command, FromMCPClient: true}
	return r.Do(context.Background(), request)
}

func (r reader) read(uri string) router.Outcome {
	params := fmt.Appendf(nil, `{"uri":%s}`, rawjson.String(uri))
	return r.ask(mcp.MethodResourcesRead, router.Command{ToolName: uri, Parameters: params})
}

func (r reader) get(name string) router.Outcome {
	params := fmt.Appendf(nil, `{"name":%q,"arguments":{"branch":"main"}}`, name)
	return r.ask(mcp.MethodPromptsGet, router.Command{ToolName: name, Parameters: params})
}

func (r reader) completeNote() router.Outcome {
	params := json.RawMessage(`{"ref":{"type":"ref/resource","uri":"note://{id}"},"argument":{"name":"id","value":""}}`)
	return r.ask(mcp.MethodCompletionComplete, router.Command{Parameters: params})
}

func (r reader) instructions() string { return r.Instructions(context.Background(), r.caller, agent) }

// haveAt matches an outcome whose reply has a text at a path.
func haveAt(path, text string) OmegaMatcher {
	return WithTransform(func(o router.Outcome) string { return o.Error + gjson.GetBytes(o.Value, path).String() }, Equal(text))
}

func contain(text string) OmegaMatcher { return haveAt("contents.0.text", text) }
