package router_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http/httptest"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/mcp/tasks/taskstest"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
	"github.com/saucer-mcp/saucer/internal/router"
)

var _ = DescribeTable("A batch's tool that runs only as a task", func(tool, says, ends string) {
	server := new(taskstest.Server)
	listening := httptest.NewServer(server)
	DeferCleanup(listening.Close)
	text := fmt.Appendf(nil, "A: {default: {action: [{namespace: One, type: http, url: %q}]}}", listening.URL)
	parsed, err := mcpfile.Parse("mcp.yaml", text)
	Expect(err).NotTo(HaveOccurred())
	rt := router.New(parsed, router.Options{})
	DeferCleanup(rt.Close)

	command := router.Command{ToolName: tool, Parameters: json.RawMessage(`{"content":[{"type":"text","text":"done"}]}`)}
	batch := router.Batch{Computer: router.Computer{Agent: "A"}, Commands: []router.Command{command}}
	results, err := rt.Execute(context.Background(), batch)
	Expect(err).NotTo(HaveOccurred())
	Expect(string(results[0].Value) + results[0].Error).To(ContainSubstring(says))
	Expect(server.Statuses()).To(HaveExactElements(ends))
},
	Entry("gives its result", "job", `"done"`, "completed"),
	Entry("gives its tool's error", "failing_job", "it failed", "completed"),
	Entry("gives its server's error", "protocol_error_job", "it broke", "failed"),
	Entry("is cancelled where it asks", "confirm_delete", "which this caller does not give", "cancelled"),
)
