package worker

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	. "github.com/onsi/gomega"
)

func FuzzExactTextIsEncodedToItsOwnBytes(f *testing.F) {
	for _, seed := range []string{"\xff\xfea\x00=\xd8\x00\xde", "\xfe\xff\x00a\xd8", "\uFEFF\uFEFFé", "caf\xe9"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		g, form := NewWithT(t), encodingOf(content)
		text, exact := form.decode(content)
		again, err := form.encode(text)
		same := again == string(content)
		g.Expect(same, err).To(Equal(exact))
		if utf8.Valid(content) {
			g.Expect(exact).To(BeTrue())
		}
	})
}

func FuzzEditChangesOnlyWhatItNames(f *testing.F) {
	f.Add("one\r\n", "two\r\nthree", "\nfour", "2\nthree\n3")
	f.Add("caf\xe9 ", "é", "\n", "è")
	f.Fuzz(func(t *testing.T, before, old, after, replacement string) {
		text := before + old + after
		hasLoneCR := func(part string) bool { return strings.Contains(plain(part), "\r") }
		edited, line, err := substitute(text, old, replacement)
		if err != nil || slices.ContainsFunc([]string{before, old, after, replacement}, hasLoneCR) ||
			plain(text) != plain(before)+plain(old)+plain(after) {
			return
		}
		g := NewWithT(t)
		g.Expect(edited).To(And(HavePrefix(before), HaveSuffix(after)))
		g.Expect(line).To(Equal(1 + strings.Count(before, "\n")))
		if utf8.ValidString(text) {
			g.Expect(plain(edited)).To(Equal(plain(before) + plain(replacement) + plain(after)))
		}
	})
}

func FuzzMarkIsSeenWhereItReplacesAKey(f *testing.F) {
	f.Add("[section]\n  api_key = ", "\nlist[0] = [a]")
	f.Add("", " # [note]")
	f.Fuzz(func(t *testing.T, before, after string) {
		const key, mark = "sk-0123456789abcdef", "[API_KEY]"
		if strings.Contains(before+after, key) || strings.Contains(before+after, mark) {
			return
		}
		g, old := NewWithT(t), before+key+after
		g.Expect(redactionIn(before+mark+after, old)).NotTo(BeEmpty())
		g.Expect(redactionIn(old+"\n"+old, old)).To(BeEmpty())
	})
}
