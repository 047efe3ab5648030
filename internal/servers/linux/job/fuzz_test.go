package job

import (
	"bytes"
	"io"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	. "github.com/onsi/gomega"
)

func FuzzTranscriptIsPlainText(f *testing.F) {
	f.Add("\x1b[1;31mré\x1b[0m\b\bx\x1b[K\r\x1b]0;títle\a50%\x1b[3D\x1b[C\x1b[9G\n", uint8(2))
	f.Add("plain\ttext é\n\xff\xe2\x82", uint8(0))
	f.Fuzz(func(t *testing.T, drawn string, size uint8) {
		var pieces []io.Reader
		for piece := range slices.Chunk([]byte(drawn), int(size)+1) {
			pieces = append(pieces, bytes.NewReader(piece))
		}
		var screen transcript
		var log []byte
		readText(io.MultiReader(pieces...), func(text []byte) { log = append(log, screen.convert(text)...) })

		g, isControl := NewWithT(t), func(r rune) bool { return r < ' ' && r != '\n' && r != '\t' }
		g.Expect(utf8.Valid(log) && !bytes.ContainsFunc(log, isControl)).To(BeTrue(), "the log is %q", log)
		if utf8.ValidString(drawn) && !strings.ContainsFunc(drawn, isControl) {
			g.Expect(string(log)).To(Equal(drawn))
		}
	})
}
