package worker

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/saucer-mcp/saucer/internal/servers/linux/characters"
)

// sniffBytes is how much of a file tells whether it is text.
const sniffBytes = 8 << 10

const byteOrderMark = "\uFEFF"

// UnknownEncoding is the name for text with bytes that are not UTF-8, such as Latin-1.
const UnknownEncoding = "unknown"

// textEncoding is how a file spells its text after its byte-order mark, if it has one.
type textEncoding struct {
	encoding.Encoding
	mark string
	// name is what a read reports, and is empty without a mark.
	name string
}

// encodingOf goes by the byte-order mark alone. Without one, the bytes pass as they are.
func encodingOf(head []byte) textEncoding {
	for _, known := range []textEncoding{
		{encoding.Nop, byteOrderMark, "utf-8-bom"},
		{unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), "\xff\xfe", "utf-16le"},
		{unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), "\xfe\xff", "utf-16be"},
	} {
		if bytes.HasPrefix(head, []byte(known.mark)) {
			return known
		}
	}
	return textEncoding{Encoding: encoding.Nop}
}

// sniffer returns the media type of a file that starts with head, as http.DetectContentType does.
type sniffer func(head []byte) (string, error)

func isBinary(content []byte, sniff sniffer) (bool, error) {
	head := content[:min(len(content), sniffBytes)]
	form := encodingOf(head)
	text, _ := form.NewDecoder().Bytes(head)
	// Text may hold a stray NUL, as a log does after a crash.
	if bytes.Count(text, []byte{0}) > max(1, len(text)/100) {
		return true, nil
	}
	if form.mark == "" {
		head = bytes.ReplaceAll(head, []byte{0}, nil)
	}
	// Text may begin as a binary format does, with "BM" or "ID3", and a PDF may begin as text.
	if utf8.Valid(characters.Whole(head)) {
		return bytes.HasPrefix(head, []byte("%PDF-")), nil
	}
	kind, err := sniff(head)
	return !strings.HasPrefix(kind, "text/"), err
}

// decode returns the text after the mark, and whether that would be encoded to the same bytes again.
func (e textEncoding) decode(content []byte) (text string, exact bool) {
	body := string(content[len(e.mark):])
	// Neither direction fails: each puts U+FFFD for what it cannot read.
	text, _ = e.NewDecoder().String(body)
	again, _ := e.NewEncoder().String(text)
	return text, again == body
}

func (e textEncoding) encode(text string) (string, error) {
	body, err := e.NewEncoder().String(text)
	return e.mark + body, err
}
