package importing

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/mcpfile"
)

func FuzzDockerRunKeepsItsImageAndWhatFollows(f *testing.F) {
	f.Add("A=--rm", "mcp/fetch:1", "-e B --entrypoint c")
	f.Add("--", "image", "--")
	f.Fuzz(func(t *testing.T, variable, image, rest string) {
		g, args := NewWithT(t), strings.Split(rest, " ")
		if run, ok := parseRun(append([]string{"run"}, args...)); ok {
			g.Expect(append([]string{run.image}, run.args...)).To(Equal(args[len(args)-len(run.args)-1:]))
		}
		if strings.HasPrefix(image, "-") || mcpfile.HasDeferred(image) {
			return
		}
		run, ok := parseRun(append([]string{"run", "-ie", variable, "--rm", "-v", variable, image}, args...))
		g.Expect(ok).To(BeTrue())
		want := runOptions{image: image, env: []string{variable}, args: args, lost: []string{"--volume"}}
		g.Expect(run).To(Equal(want))
	})
}
