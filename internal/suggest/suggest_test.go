package suggest_test

import (
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/suggest"
)

func TestSuggest(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Suggest")
}

var known = []string{"host", "port", "url", "start_args", "connect_timeout", "timeout", "LinuxAgent", "LinuxAgent"}

var _ = DescribeTable("Nearest", func(word string, want ...string) {
	Expect(suggest.Nearest(word, known)).To(HaveExactElements(want))
},
	Entry("swapped letters", "prot", "port"),
	Entry("another convention", "startArgs", "start_args"),
	Entry("a fragment, once", "linux", "LinuxAgent"),
	Entry("the best first", "Timeout", "timeout", "connect_timeout"),
	Entry("nothing alike", "banana"),
	Entry("nothing typed", ""),
	Entry("no name at all", strings.Repeat("host", 1000)),
)

var _ = It("suggests at most three names", func() {
	Expect(suggest.Nearest("tool", []string{"tool1", "tool2", "tool3", "tool4"})).To(HaveExactElements("tool1", "tool2", "tool3"))
})

var _ = It("words a suggestion as the end of a message", func() {
	Expect(suggest.DidYouMean("get_isue", []string{"getIssue", "get_issue"})).To(ContainSubstring("get_issue"))
	Expect(suggest.DidYouMean("uri", known)).To(Equal(`; did you mean "url"?`))
	Expect(suggest.DidYouMean("banana", known)).To(BeEmpty())
})
