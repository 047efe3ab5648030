package rawjson_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
)

func TestPrunedDropsOnlyUnderItsKeys(t *testing.T) {
	for given, want := range map[string]string{
		`{"p":{"k":1,"a":{"k":2}},"r":["a","k",3],"k":["k"]}`: `{"p":{"a":{"k":2}},"r":["a",3],"k":["k"]}`,
		`{ "p" : { "\u006b" : "}" } , "r" : [ ] , "z" : 1 }`:  `{"p":{},"r":[],"z":1}`,
		`{"p":null,"r":"k"}`: `{"p":null,"r":"k"}`,
		`true`:               `true`,
	} {
		pruned := rawjson.Pruned([]byte(given), []string{"p", "r"}, func(name string) bool { return name == "k" })
		NewWithT(t).Expect(string(pruned)).To(Equal(want))
	}
}
