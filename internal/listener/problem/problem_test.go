package problem_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/listener/problem"
)

func TestProblem(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Problem documents")
}

var _ = DescribeTable("An error response reads as", func(body, message string) {
	resp := &http.Response{Status: "400 Bad Request", StatusCode: http.StatusBadRequest, Body: io.NopCloser(strings.NewReader(body))}
	Expect(problem.Read(resp)).To(And(MatchError(message), HaveField("Status", http.StatusBadRequest)))
},
	Entry("a problem's detail", `{"status":500,"detail":"name an agent"}`, "name an agent"),
	Entry("a JSON-RPC error's message", `{"jsonrpc":"2.0","id":1,"error":{"code":-32020,"message":"no name"}}`, "no name"),
	Entry("its status, for other JSON", `{"error":"invalid_request"}`, "400 Bad Request"),
	Entry("its status, for a proxy's page", `<html>`, "400 Bad Request"),
)
