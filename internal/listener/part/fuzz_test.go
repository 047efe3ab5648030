package part_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/listener/part"
)

func FuzzPortOfAPartServesNoOther(f *testing.F) {
	for _, seed := range []string{"/mcp", "/mcp/", "/mcp/Files/", "/mcp/a/../b", "/mcp/a\n", "/mcp//"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, path string) {
		g := NewWithT(t)
		if name, found := part.At(path, "Own"); found {
			g.Expect(name).To(Equal("Own"))
			g.Expect(path).To(BeElementOf("/mcp", "/mcp/"))
		}
		if name, found := part.At(path, part.All); found {
			g.Expect(path).To(BeElementOf("/mcp", "/mcp/"+name, "/mcp/"+name+"/"))
			g.Expect(name).NotTo(ContainSubstring("/"))
			g.Expect(name).NotTo(ContainSubstring("."))
		}
	})
}
