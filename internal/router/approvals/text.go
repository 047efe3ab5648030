package approvals

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/saucer-mcp/saucer/internal/lazy"
)

// maxIndentation bounds what deep nesting can add to arguments.
const maxIndentation = 16 << 20

// ShowJSON returns JSON of the same meaning, in which each character is spelled in the one way that shows it best.
// margin starts each line but the first.
func ShowJSON(arguments json.RawMessage, margin string) string {
	var laidOut bytes.Buffer
	var err error
	deepest := bytes.Count(arguments, []byte("{")) + bytes.Count(arguments, []byte("["))
	if deepest*len(arguments) > maxIndentation {
		err = json.Compact(&laidOut, arguments)
	} else {
		err = json.Indent(&laidOut, bytes.TrimSpace(arguments), margin, "  ")
	}
	if err != nil {
		return Visible(string(arguments))
	}
	lines := strings.Split(jsonEscape.ReplaceAllStringFunc(laidOut.String(), unescape), "\n")
	for i, line := range lines {
		lines[i] = Visible(line)
	}
	return strings.Join(lines, "\n")
}

// jsonEscape matches a pair of surrogates as one.
var jsonEscape = lazy.Regexp(`\\u[dD][89abAB]..\\u[dD][c-fC-F]..|\\u....|\\.`)

// unescape keeps a caller from hiding "rm" as "\u0072\u006d".
func unescape(escape string) string {
	var character string
	if json.Unmarshal([]byte(`"`+escape+`"`), &character) != nil {
		return escape
	}
	switch r, _ := utf8.DecodeRuneInString(character); {
	case r == '"' || r == '\\':
		return `\` + character
	case r == utf8.RuneError || !isVisible(r):
		return escape
	}
	return character
}

// Visible spells as JSON does each character that a terminal would hide or obey, and a byte that is none as \xNN.
func Visible(text string) string {
	var out strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(&out, `\x%02x`, text[0])
		case isVisible(r):
			out.WriteRune(r)
		default:
			for _, unit := range utf16.AppendRune(nil, r) {
				fmt.Fprintf(&out, `\u%04x`, unit)
			}
		}
		text = text[size:]
	}
	return out.String()
}

func isVisible(r rune) bool {
	const brailleBlank, objectReplacement = 0x2800, 0xfffc
	blank := r == brailleBlank || r == objectReplacement ||
		unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector)
	return unicode.IsPrint(r) && !blank
}
