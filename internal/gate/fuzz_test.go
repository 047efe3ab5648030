package gate

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	. "github.com/onsi/gomega"
)

func FuzzAuditMissesNoCallThatEncodingJSONSees(f *testing.F) {
	f.Add([]byte(`{"params":{"arguments":{"name":"b"},"name":"a\"}"},"method":"tools\/call"}`), uint8(7))
	f.Add([]byte(`[{"method":"ping"},{"METHOD":"tools/call","paramſ":{"name":"a","Name":"b"}}]`), uint8(1))
	f.Add([]byte(`{"method":"resources/read","params":{"uri":"a"}}`), uint8(0))
	f.Fuzz(func(t *testing.T, body []byte, size uint8) {
		scanned := func(size int) (tools []string) {
			scanner := callScanner{found: func(tool string) { tools = append(tools, tool) }}
			for piece := range slices.Chunk(body, size) {
				scanner.scan(piece)
			}
			scanner.end()
			return tools
		}
		g, found := NewWithT(t), scanned(len(body)+1)
		g.Expect(scanned(int(size) + 1)).To(Equal(found))

		var messages []struct {
			Method string
			Params struct{ Name string }
		}
		if json.Unmarshal(body, &messages) != nil && json.Unmarshal(fmt.Appendf(nil, "[%s]", body), &messages) != nil {
			return
		}
		for _, message := range messages {
			switch message.Method {
			case "tools/call":
				g.Expect(found).To(ContainElement(BeElementOf(fmt.Sprintf("%.200s", message.Params.Name), unknownTool)))
			case "resources/read", "prompts/get":
				g.Expect(found).To(ContainElement(message.Method))
			}
		}
	})
}
