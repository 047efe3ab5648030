package client

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
)

// withValidHeaders leaves out the tools whose arguments cannot become the headers that they name, as the
// stateless revision demands of a client over HTTP.
func (c *Conn) withValidHeaders(tools []json.RawMessage) []json.RawMessage {
	if _, overHTTP := c.carrier.(*streamable); !overHTTP || !c.Stateless() {
		return tools
	}
	return slices.DeleteFunc(tools, func(definition json.RawMessage) bool {
		if !bytes.Contains(definition, []byte(`"x-mcp-header"`)) {
			return false
		}
		tool := rawjson.ParseObject(definition)
		err := mcp.ValidateParamHeaderAnnotations(&mcp.Tool{RawInputSchema: tool.Get("inputSchema")})
		if err == nil {
			return false
		}
		if _, told := c.leftOut.LoadOrStore(tool.Text("name"), nil); !told {
			c.opts.Log.Warn("left out a tool whose headers are invalid", "tool", tool.Text("name"), "cause", err)
		}
		return true
	})
}
