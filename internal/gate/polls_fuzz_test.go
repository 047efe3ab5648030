package gate

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"

	. "github.com/onsi/gomega"
)

func FuzzCallStreamIsTheSameInPieces(f *testing.F) {
	f.Add("id: 1\r\nretry: 99999999\r\ndata:\r\n\r\n")
	f.Add("id: a\ndata: {\"method\":\"result\"}\n\ndata: {\"id\":1,\ndata: \"result\":{}}\n\nid: b\n")
	f.Add("data: {\"a\":\"" + strings.Repeat("x", headBytes) + "\"}\n\n")
	f.Fuzz(func(t *testing.T, events string) {
		g := NewWithT(t)
		follow := func(from io.Reader) *callStream {
			s := &callStream{ReadCloser: io.NopCloser(from)}
			g.Expect(io.ReadAll(s)).To(BeEquivalentTo(events))
			g.Expect(max(len(s.line), len(s.data), len(s.at.lastID))).To(BeNumerically("<=", headBytes))
			g.Expect(s.pause).To(And(BeNumerically(">=", 0), BeNumerically("<=", maxPause)))
			return s
		}
		whole, pieces := follow(strings.NewReader(events)), follow(iotest.OneByteReader(strings.NewReader(events)))
		g.Expect(pieces.answered).To(Equal(whole.answered))
		if !whole.answered {
			g.Expect(pieces.at).To(Equal(whole.at))
			g.Expect(pieces.pause).To(Equal(whole.pause))
		}
	})
}
