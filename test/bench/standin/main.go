// Command standin is a user's server or pool, for the benchmark of features. It is a program of its own because
// the benchmark's binary is also the bare proxy, whose start and memory must not grow with mcp-go and a broker.
package main

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/saucer-mcp/saucer/internal/broker/brokertest"
	"github.com/saucer-mcp/saucer/internal/mcp/lease"
)

func main() {
	if len(os.Args) != 3 {
		fmt.Fprintln(os.Stderr, "usage: standin {stdio TOOL | http TOOL | pool URL}")
		os.Exit(2)
	}
	if err := run(os.Args[1], os.Args[2]); err != nil {
		fmt.Fprintln(os.Stderr, "standin:", err)
		os.Exit(1)
	}
}

// run says in one line how a server or a pool is reached, unless that is by stdio.
func run(role, argument string) error {
	if role == "stdio" {
		return server.NewStdioServer(echoServer(argument)).Listen(context.Background(), os.Stdin, os.Stdout)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	switch role {
	case "http":
		echo, mux := echoServer(argument), http.NewServeMux()
		mux.Handle("/mcp", server.NewStreamableHTTPServer(echo))
		mux.Handle("/", server.NewSSEServer(echo))
		fmt.Println(httptest.NewServer(mux).URL)
	case "pool":
		owner := new(poolOwner)
		defer owner.end()
		terms := lease.Terms{IdleTimeout: lease.DefaultIdleTimeout, MaxLifetime: lease.DefaultMaxLifetime}
		pool := brokertest.Start(owner, brokertest.Options{Warm: 24, Max: 64, Terms: terms, Upstream: argument})
		fmt.Println(pool.Keys("bench"))
	default:
		return fmt.Errorf("there is no role %q: use stdio, http or pool", role)
	}
	<-ctx.Done()
	return nil
}

// echoServer has a tool that returns its text after pad bytes, and resources of any size.
func echoServer(tool string) *server.MCPServer {
	const line = "A line of ordinary text, as in a log or a page, with \"quotes\".\n"
	padding := func(size int) string { return strings.Repeat(line, size/len(line)+1)[:size] }
	s := server.NewMCPServer("standin", "1")
	s.AddTool(mcp.NewTool(tool, mcp.WithString("text"), mcp.WithNumber("pad")),
		func(_ context.Context, call mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return mcp.NewToolResultText(padding(call.GetInt("pad", 0)) + call.GetString("text", "")), nil
		})
	s.AddResourceTemplate(mcp.NewResourceTemplate("text://size/{size}", "text"),
		func(_ context.Context, read mcp.ReadResourceRequest) ([]mcp.ResourceContents, error) {
			size, err := strconv.Atoi(strings.TrimPrefix(read.Params.URI, "text://size/"))
			return []mcp.ResourceContents{mcp.TextResourceContents{URI: read.Params.URI, Text: padding(size)}}, err
		})
	return s
}

// poolOwner is as much of a test as a pool needs.
type poolOwner struct {
	testing.TB
	mu       sync.Mutex
	cleanups []func()
}

func (*poolOwner) Helper()           {}
func (*poolOwner) Fatal(args ...any) { panic(fmt.Sprint(args...)) }

func (o *poolOwner) Cleanup(cleanup func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.cleanups = append(o.cleanups, cleanup)
}

func (o *poolOwner) end() {
	o.mu.Lock()
	cleanups := slices.Clone(o.cleanups)
	o.mu.Unlock()
	for _, cleanup := range slices.Backward(cleanups) {
		cleanup()
	}
}
