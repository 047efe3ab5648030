package mcpdoor_test

import (
	"encoding/base64"
	"fmt"
	"net/http/httptest"

	"github.com/mark3labs/mcp-go/mcp"
	mcpgo "github.com/mark3labs/mcp-go/server"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"
)

var _ = Describe("The cursor of a list of resources", func() {
	It("leads to the next page, and tells nothing of what a filter hides", func() {
		// This server's cursor is the name of a page's last item.
		library := mcpgo.NewMCPServer("library", "1", mcpgo.WithPaginationLimit(1))
		library.AddResource(mcp.NewResource("doc://hidden", "merger"), nil)
		library.AddResource(mcp.NewResource("doc://open", "news"), nil)
		listening := httptest.NewServer(mcpgo.NewStreamableHTTPServer(library))
		DeferCleanup(listening.Close)
		keys := fmt.Sprintf(`{namespace: L, type: http, url: %q, resources: {allow: ["doc://open"]}}`, listening.URL)
		c := start(file("", keys)).connect(withSession)
		list := func(cursor string) gjson.Result {
			reply := c.reply(c.begin("resources/list", fmt.Sprintf(`"cursor":%q`, cursor)))
			return gjson.ParseBytes(reply.Result)
		}

		cursor := list("").Get("nextCursor").Str
		decoded, err := base64.RawURLEncoding.DecodeString(cursor)
		Expect(err).NotTo(HaveOccurred())
		Expect(string(decoded)).NotTo(ContainSubstring(base64.StdEncoding.EncodeToString([]byte("merger"))))
		Expect(list(cursor).Get("resources.0.name").Str).To(Equal("news"))
		Expect(c.reply(c.begin("resources/list", `"cursor":"e30"`)).Error.Message).To(ContainSubstring("not from this router"))
	})
})
