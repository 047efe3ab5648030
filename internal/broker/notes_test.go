package broker_test

import (
	"context"
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	. "github.com/onsi/ginkgo/v2"

	"github.com/saucer-mcp/saucer/internal/gate"
	"github.com/saucer-mcp/saucer/internal/gate/bridge"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
)

const (
	serveNotes      = "--serve-notes"
	notesAdvice     = "Write a note before you leave."
	failing, plenty = "failing", "plenty"
)

func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == serveNotes {
		_ = server.ServeStdio(notes(os.Args[2])) // It ends with its input.
		return
	}
	m.Run()
}

// podName completes a prompt's argument.
type podName string

func (p podName) CompletePromptArgument(
	context.Context, string, mcp.CompleteArgument, mcp.CompleteContext,
) (*mcp.Completion, error) {
	return &mcp.Completion{Values: []string{string(p)}}, nil
}

// notes is a server whose tool makes a resource. All that it gives names its pod.
func notes(pod string, quirks ...string) *server.MCPServer {
	hooks := &server.Hooks{}
	s := server.NewMCPServer("notes", "1", server.WithInstructions(notesAdvice), server.WithHooks(hooks),
		server.WithCompletions(), server.WithPromptCompletionProvider(podName(pod)))
	read := func(_ context.Context, r mcp.ReadResourceRequest) ([]mcp.ResourceContents, error) {
		return []mcp.ResourceContents{mcp.TextResourceContents{URI: r.Params.URI, Text: pod}}, nil
	}
	s.AddResource(mcp.NewResource("note://welcome", "welcome"), read)
	s.AddResourceTemplate(mcp.NewResourceTemplate("day://{day}", "day"), read)
	s.AddPrompt(mcp.NewPrompt("greet"), func(context.Context, mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
		return mcp.NewGetPromptResult("", []mcp.PromptMessage{mcp.NewPromptMessage(mcp.RoleUser, mcp.NewTextContent(pod))}), nil
	})
	s.AddTool(mcp.NewTool("write"), func(context.Context, mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		s.AddResource(mcp.NewResource("note://written", "written"), read)
		return mcp.NewToolResultText(pod), nil
	})
	for _, quirk := range quirks {
		switch quirk {
		case failing:
			hooks.AddOnRequestInitialization(func(_ context.Context, _, message any) error {
				if strings.Contains(fmt.Sprintf("%s", message), "resources/list") {
					return errors.New("the index is broken")
				}
				return nil
			})
		case plenty:
			s.AddResource(mcp.NewResource("note://long", "long", mcp.WithResourceDescription(strings.Repeat("x", 2<<20))), read)
		}
	}
	return s
}

type upstreamFor = func(life context.Context, pod string) *gate.Upstream

func overHTTP(quirks ...string) upstreamFor {
	return func(life context.Context, pod string) *gate.Upstream {
		running := httptest.NewServer(server.NewStreamableHTTPServer(notes(pod, quirks...)))
		closeWith(life, running)
		return must(gate.NewUpstream(running.URL + "/mcp"))
	}
}

func overSSE(life context.Context, pod string) *gate.Upstream {
	running := httptest.NewServer(server.NewSSEServer(notes(pod), server.WithUseFullURLForMessageEndpoint(false)))
	closeWith(life, running)
	return bridged(mcpfile.Server{Type: mcpfile.SSE, URL: running.URL + "/sse"}, true)
}

func overStdio(shared bool) upstreamFor {
	return func(_ context.Context, pod string) *gate.Upstream {
		entry := mcpfile.Server{Type: mcpfile.Stdio, Command: must(os.Executable()), StartArgs: []string{serveNotes, pod}}
		return bridged(entry, shared)
	}
}

func bridged(entry mcpfile.Server, shared bool) *gate.Upstream {
	opts := bridge.Options{Server: entry, Shared: shared, Stderr: GinkgoWriter, MaxProcesses: 4, Idle: time.Hour}
	return gate.NewBridgedUpstream(opts)
}

func closeWith(life context.Context, running *httptest.Server) {
	context.AfterFunc(life, func() {
		running.CloseClientConnections()
		running.Close()
	})
}
