//go:build interop

package interop_test

import (
	"bytes"
	"io"
	"net/http"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"

	"github.com/saucer-mcp/saucer/internal/mcp/tasks/taskstest"
)

// withTasks gives the fixture the tools that run as tasks.
func withTasks(rest http.Handler) http.Handler {
	tasks := new(taskstest.Server)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		if err == nil && taskstest.Takes(body) {
			tasks.ServeHTTP(w, r)
		} else {
			rest.ServeHTTP(w, r)
		}
	})
}

var everythingOver = []TableEntry{
	Entry("over stdio", func() string { return child(node, official("server-everything"), "stdio") }),
	Entry("over HTTP", func() string {
		return remote("http", nodeServer(official("server-everything"), "streamableHttp")+"/mcp")
	}),
}

var _ = DescribeTable("A batch gets the result of server-everything's tool that runs only as a task", func(entry func() string) {
	report := execute(router(entry()), "A", "simulate-research-query", `{"topic":"saucers"}`)
	Expect(report).To(succeedWith(ContainSubstring("Research Report: saucers")))
}, everythingOver)

var _ = DescribeTable("The official client calls a tool that runs only as a task, and answers it", func(entry func() string) {
	client := launch(node, "testdata/tasks_client.ts", router(entry(), "reset: true")+"/mcp/A").Wait()
	Expect(client).To(gexec.Exit(0))
	Expect(string(client.Out.Contents())).To(And(ContainSubstring("saucers (crockery)"), Not(ContainSubstring("related-task"))))
}, everythingOver)
