package terminal

import (
	"encoding/json"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/router/approvals"
)

// escaped spells UTF-16 units as JSON does.
func escaped(units ...string) string { return `\u` + strings.Join(units, `\u`) }

func showArguments(arguments json.RawMessage) string { return approvals.ShowJSON(arguments, "  ") }

func raw(characters ...rune) string { return string(characters) }

var _ = Describe("An approver", func() {
	DescribeTable("sees a string in the arguments", func(sent, shown string) {
		got := showArguments(json.RawMessage(`{"a":"` + sent + `"}`))
		Expect(got).To(Equal("{\n    \"a\": \"" + shown + "\"\n  }"))
	},
		Entry("as it is", `échō 日本 \"a\" && b\n`, `échō 日本 \"a\" && b\n`),
		Entry("without needless escapes", escaped("0072", "006D")+` \/ `+escaped("d83d", "de00"), "rm / "+raw(0x1f600)),
		Entry("with the escapes that it needs", escaped("001b", "0022", "005c"), escaped("001b")+`\"\\`),
		Entry("with a backslash before a u", `\`+escaped("0072"), `\`+escaped("0072")),
		Entry("with half of a surrogate pair", escaped("d83d", "0041"), escaped("d83d")+"A"),
		Entry("with controls", raw(0x7f, 0x9b), escaped("007f", "009b")),
		Entry("with changes of direction", raw(0x202e, 0x2066, 0x61c), escaped("202e", "2066", "061c")),
		Entry("with what has no width", raw(0x200b, 0xad, 0xfeff, 0xfe0f, 0x34f), escaped("200b", "00ad", "feff", "fe0f", "034f")),
		Entry("with what looks like a space", raw(0xa0, 0x3164, 0x2800, 0x2028), escaped("00a0", "3164", "2800", "2028")),
		Entry("with tag characters", raw(0xe0041), escaped("db40", "dc41")),
		Entry("with a byte that is no character", "\xff", `\xff`),
		Entry("whole", strings.Repeat("x", 1<<20), strings.Repeat("x", 1<<20)),
	)

	It("sees every digit of a number, and deep nesting without its indentation", func() {
		Expect(showArguments(json.RawMessage(`{"n":9007199254740993.0}`))).To(ContainSubstring("9007199254740993.0"))
		deep := `{"a":` + strings.Repeat("[", 9000) + strings.Repeat("]", 9000) + "}"
		Expect(showArguments(json.RawMessage(deep))).To(Equal(deep))
	})

	It("sees no line that a caller has written", func() {
		forged := "x\nabc: ci calls ls on Bash\x1b[2K"
		command := waiting{Approval: approvals.Approval{
			ID: "id", Caller: "ci", Subject: forged, Root: forged, Lease: forged, Tool: forged, Arguments: json.RawMessage("{}"),
		}}
		shown := command.describe(time.Now())
		Expect(shown).NotTo(ContainSubstring("\x1b"))
		Expect(strings.Split(strings.TrimSpace(shown), "\n")[1:]).To(HaveEach(HavePrefix("  ")))
	})

	It("cannot answer an id that two pods show", func() {
		same := approvals.Approval{ID: "id"}
		_, err := survey{waiting: []waiting{{Router: "a", Approval: same}, {Router: "b", Approval: same}}}.find("id")
		Expect(err).To(MatchError(ContainSubstring("pods a and b")))
	})
})
