package terminal

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/router"
)

var _ = DescribeTable("A result with a shell's output loses nothing in print", func(value, wantOut, wantRemarks string) {
	var out, remarks strings.Builder
	p := printer{screenOf(&out), screenOf(&remarks)}
	Expect(p.result("run", router.Result{Status: router.Success, Value: []byte(value)})).To(Succeed())
	Expect(strings.Join(strings.Fields(out.String()), "")).To(Equal(wantOut))
	Expect(remarks.String()).To(Equal(wantRemarks))
},
	Entry("plain", `{"stdout":"a","stderr":"b","exit_code":0}`, "a", "b"),
	Entry("cut short", `{"stdout":"a","exit_code":0,"truncated":true}`, "a", "saucer: the server cut this output short\n"),
	Entry("with escapes for HTML", `{"output":"\u003e\u003e \\u003e"}`, `{"output":">>\\u003e"}`, ""),
	Entry("with more members", `{"stdout":"a","exit_code":0,"job":7}`, `{"stdout":"a","exit_code":0,"job":7}`, ""),
	Entry("with a failure that is none to its server", `{"stdout":"","exit_code":3}`, `{"stdout":"","exit_code":3}`, ""),
)
