package toolsearch_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
	"github.com/saucer-mcp/saucer/internal/router/toolsearch"
)

func TestToolSearch(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Tool search")
}

func tool(server, name, members string) toolsearch.Tool {
	return toolsearch.Tool{Server: server, Name: name, Definition: rawjson.ParseObject([]byte("{" + members + "}"))}
}

var tools = []toolsearch.Tool{
	tool("Tracker", "list_issue_comments", `"description":"List the comments of an issue, as list_issues gives it."`),
	tool("Tracker", "list_issues", ""),
	tool("Tracker", "search", ""),
	tool("Tracker", "merge_pull_request", ""),
	tool("Tracker", "list_repositories", ""),
	tool("Web", "getHTTPStatus", ""),
	tool("Web", "shortenURLs", ""),
	tool("Web", "search_pages", ""),
	tool("Files", "create-directory", ""),
	tool("Files", "stat", `"inputSchema":{"properties":{"followSymlinks":{},"unit":{"enum":["kibibytes"]}}}`),
	tool("Sky", "f1", `"description":"查询天气. Stopped clocks."`),
}

var _ = DescribeTable("The best match", func(query, want string) {
	ranked := toolsearch.Rank(query, tools)
	Expect(ranked).NotTo(BeEmpty())
	Expect(tools[ranked[0]].Name).To(Equal(want))
},
	Entry("has the exact name", "search", "search"),
	Entry("has the name in another spelling", "ListIssues", "list_issues"),
	Entry("is named in a sentence", "use list_issues for comments", "list_issues"),
	Entry("is not a tool that is called like one word of several", "search pages", "search_pages"),
	Entry("has the words in camel case", "status of http", "getHTTPStatus"),
	Entry("has a plural in capitals", "url", "shortenURLs"),
	Entry("has the plural", "repository", "list_repositories"),
	Entry("has a longer word", "repos", "list_repositories"),
	Entry("has another form of the verb", "stopping", "f1"),
	Entry("has words of like meaning", "make a folder", "create-directory"),
	Entry("has what an abbreviation stands for", "PRs", "merge_pull_request"),
	Entry("is on the server that is named", "web search", "search_pages"),
	Entry("has such a parameter", "symlink", "stat"),
	Entry("has such a choice", "kibibyte", "stat"),
	Entry("has the words in a script without spaces", "天气", "f1"),
)

var _ = It("Nothing matches words that no tool has", func() {
	Expect(toolsearch.Rank("the zebra", tools)).To(BeEmpty())
	Expect(toolsearch.Rank("?", tools)).To(BeEmpty())
})
