package httpdoor_test

import (
	"bytes"
	"encoding/json"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/door/httpdoor"
)

func FuzzBatchAgreesWithEncodingJSON(f *testing.F) {
	for _, seed := range []string{
		`{"agent_name":"A","process_name":"p","root_name":"r","lease":"l","early_exit":false,"commands":[{"tool_name":"t","tool_type":"action","parameters":{"n":1.10},"call_id":"\u00e9"}]}`,
		"\uFEFF" + `{"commands":[{"tool_name":"","parameters":null}]}`, `{"commands":[1]}`, `{"commands":[]}{}`,
		`{"commands":[{"tool_name":"\ud83d\ude00","call_id":"\ud800"}]}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		got, err := httpdoor.ParseRequest(bytes.Clone(data))
		if err != nil {
			return
		}
		g := NewWithT(t)
		var want httpdoor.Request
		g.Expect(json.Unmarshal(bytes.TrimPrefix(data, []byte("\uFEFF")), &want)).To(Succeed())
		for i, command := range want.Commands {
			got.Commands[i].Outline = nil
			if string(command.Parameters) == "null" {
				want.Commands[i].Parameters = nil
			}
		}
		g.Expect(got).To(Equal(want))
	})
}
