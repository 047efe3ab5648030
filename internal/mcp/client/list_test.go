package client

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"

	"github.com/saucer-mcp/saucer/internal/mcpfile"
)

func TestAListHasEachItemOnce(t *testing.T) {
	// Pages are by the cursor that asks for them, as it is written. One that is missing is refused.
	page := func(name, cursor string) string {
		return fmt.Sprintf(`"result":{"prompts":[{"name":%q}],"nextCursor":%s}`, name, cursor)
	}
	for name, c := range map[string]struct {
		pages map[string]string
		want  string
	}{
		"an empty cursor":     {map[string]string{"": page("a", `""`), `""`: page("b", "null")}, "ab"},
		"one that is ignored": {map[string]string{"": page("a", `""`), `""`: page("a", `""`)}, "a"},
		"one that is refused": {map[string]string{"": page("a", `""`)}, "a"},
		"one that starts over": {
			map[string]string{"": page("a", `"2"`), `"2"`: page("b", `""`), `""`: page("a", `"2"`)}, "ab",
		},
		"a cursor that stays": {map[string]string{"": page("a", `"2"`), `"2"`: page("b", `"2"`)}, "ab"},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				body, _ := io.ReadAll(r.Body)
				answer := cmp.Or(c.pages[gjson.GetBytes(body, "params.cursor").Raw], `"error":{"code":-32602,"message":"no"}`)
				_, _ = fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,%s}`, gjson.GetBytes(body, "id").Raw, answer)
			}))
			defer server.Close()
			conn, err := Dial(t.Context(), mcpfile.Server{Type: mcpfile.HTTP, URL: server.URL}, Options{})
			g.Expect(err).NotTo(HaveOccurred())
			defer conn.Close()
			items, err := conn.List(t.Context(), mcp.MethodPromptsList, "prompts")
			g.Expect(err).NotTo(HaveOccurred())
			var names strings.Builder
			for _, item := range items {
				names.WriteString(identity(item))
			}
			g.Expect(names.String()).To(Equal(c.want))
		})
	}
}
