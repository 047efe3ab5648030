package terminal

import (
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"

	"golang.org/x/term"
)

// screen is standard output or error. What servers wrote reaches a pipe as it is, and a terminal only as text.
type screen struct {
	w        io.Writer
	terminal bool
	// width is 0 where there is no limit.
	width int
}

func screenOf(w io.Writer) screen {
	file, ok := w.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) {
		return screen{w: w}
	}
	width, _, _ := term.GetSize(int(file.Fd()))
	return screen{w: w, terminal: true, width: width}
}

func (s screen) print(text string) error {
	if s.terminal {
		text = escapeControls(strings.ReplaceAll(text, "\r\n", "\n"))
	}
	_, err := io.WriteString(s.w, text)
	return err
}

// printf is for remarks, whose loss changes no outcome.
func (s screen) printf(format string, args ...any) { _ = s.print(fmt.Sprintf(format, args...)) }

// fit cuts a line short of the last column, where some terminals already wrap.
func (s screen) fit(line string) string {
	if s.width <= 0 {
		return line
	}
	room := s.width - 2
	for i, r := range line {
		if room -= columns(r); room < 0 {
			return line[:i] + "…"
		}
	}
	return line
}

// columns errs on the wide side: no character before Hangul Jamo takes two.
func columns(r rune) int {
	if r >= 0x1100 {
		return 2
	}
	return 1
}

// escapeControls spells them as JSON does, so that JSON keeps its meaning.
func escapeControls(text string) string {
	var out strings.Builder
	out.Grow(len(text))
	for _, r := range text {
		if isControl(r) && r != '\n' && r != '\t' {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

func isControl(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.Is(unicode.Bidi_Control, r)
}

// oneLine makes text fit for a cell of a table.
func oneLine(text string) string {
	if isPlainLine(text) {
		return text
	}
	return escapeControls(strings.Join(strings.Fields(text), " "))
}

// isPlainLine reports whether text is words of ASCII, with one space between them.
func isPlainLine(text string) bool {
	last := byte(' ')
	for _, c := range []byte(text) {
		if c < ' ' || c > '~' || c == ' ' && last == ' ' {
			return false
		}
		last = c
	}
	return last != ' '
}

// summary is the first paragraph of a description.
func summary(description string) string {
	first, _, _ := strings.Cut(strings.TrimSpace(description), "\n\n")
	return oneLine(first)
}
