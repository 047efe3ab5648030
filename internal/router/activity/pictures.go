package activity

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"iter"
	"net/http"
	"slices"

	"github.com/saucer-mcp/saucer/internal/lazy"
	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
)

// The bounds of one command's pictures.
const (
	maxPictures  = 16
	maxAlbumSize = 8 << 20
)

// pictureTypes are those that a browser shows without running anything.
var pictureTypes = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}

// Picture is an image that a command returned.
type Picture struct {
	// Type is that of its bytes, whatever its server called it.
	Type string
	Data []byte
}

// sighting is a picture in a document, from start to end. encoded is its base64, as JSON spells that.
type sighting struct {
	start, end int
	mediaType  string
	encoded    []byte
}

// picturesIn yields the strings that are a picture in base64, and the data URIs of pictures within strings.
func picturesIn(document json.RawMessage) iter.Seq[sighting] {
	return func(yield func(sighting) bool) {
		for scalar := range rawjson.Scalars(document) {
			if scalar.IsKey || document[scalar.Start] != '"' || scalar.End-scalar.Start < len(`""`) {
				continue
			}
			start, end := scalar.Start+1, scalar.End-1
			if p, ok := pictureAt(document[:end], start); ok && p.end == end {
				if !yield(p) {
					return
				}
			} else if !dataURIs(document[:end], start, yield) {
				return
			}
		}
	}
}

func dataURIs(text []byte, from int, yield func(sighting) bool) bool {
	const scheme, marker, maxHeader = "data:", ";base64,", 100
	for {
		i := bytes.Index(text[from:], []byte(marker))
		if i < 0 {
			return true
		}
		header := from + max(i-maxHeader, 0)
		start := bytes.LastIndex(text[header:from+i], []byte(scheme))
		from += i + len(marker)
		if p, ok := pictureAt(text, from); ok && start >= 0 && !endsInEscape(text[:header+start]) {
			p.start, from = header+start, p.end
			if !yield(p) {
				return false
			}
		}
	}
}

// openEscape matches the start of a \u escape, whose last digits may be the first letters of "data:".
var openEscape = lazy.Regexp(`\\u[[:xdigit:]]{0,3}$`)

func endsInEscape(text []byte) bool { return openEscape.Match(text[max(len(text)-len(`\u000`), 0):]) }

// pictureAt reads the base64 that starts at an offset, if its first bytes are a picture's.
func pictureAt(text []byte, start int) (sighting, bool) {
	const signature = 24
	head := unescaped(text[start:endOfBase64(text[:min(start+2*signature, len(text))], start)])
	if len(head) < signature {
		return sighting{}, false
	}
	decoded, _ := base64.RawStdEncoding.AppendDecode(nil, head[:signature]) // What does not decode has no picture's type.
	mediaType := http.DetectContentType(decoded)
	if !slices.Contains(pictureTypes, mediaType) {
		return sighting{}, false
	}
	end := endOfBase64(text, start)
	return sighting{start: start, end: end, mediaType: mediaType, encoded: text[start:end]}, true
}

// escapes are those that encoders of JSON, and of base64 in lines, put into base64.
var escapes = [...]struct{ written, meant string }{
	{`\/`, "/"}, {`\n`, ""}, {`\r`, ""}, {`\u002B`, "+"}, {`\u002b`, "+"}, {`\u003d`, "="}, {`\u003D`, "="},
}

func endOfBase64(text []byte, at int) int {
	for padded := false; at < len(text); {
		c, size := text[at], 1
		if c == '\\' {
			c, size = escapeAt(text[at:])
		}
		isDigit := 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '+' || c == '/'
		if c != '=' && c != '\n' && (padded || !isDigit) {
			break
		}
		padded = padded || c == '='
		at += size
	}
	return at
}

// escapeAt returns a newline for each break of a line, and 0 for an escape that base64 does not have.
func escapeAt(text []byte) (meant byte, size int) {
	for _, e := range escapes {
		if bytes.HasPrefix(text, []byte(e.written)) {
			return (e.meant + "\n")[0], len(e.written)
		}
	}
	return 0, 0
}

func unescaped(encoded []byte) []byte {
	for _, e := range escapes {
		if bytes.Contains(encoded, []byte(e.written)) {
			encoded = bytes.ReplaceAll(encoded, []byte(e.written), []byte(e.meant))
		}
	}
	return encoded
}

// album collects a command's pictures, each once.
type album struct {
	pictures []Picture
	// seen has the base64 of each.
	seen       [][]byte
	size       int
	incomplete bool
}

// add returns the note that stands for the picture.
func (a *album) add(p sighting) string {
	i := slices.IndexFunc(a.seen, func(seen []byte) bool { return bytes.Equal(seen, p.encoded) })
	if i < 0 {
		if len(a.pictures) == maxPictures || a.size+base64.RawStdEncoding.DecodedLen(len(p.encoded)) > maxAlbumSize {
			a.incomplete = true
			return fmt.Sprintf("[%s, too much to keep]", p.mediaType)
		}
		data, err := base64.RawStdEncoding.AppendDecode(nil, bytes.TrimRight(unescaped(p.encoded), "="))
		if err != nil {
			a.incomplete = true
			return fmt.Sprintf("[%s, malformed]", p.mediaType)
		}
		i, a.size = len(a.pictures), a.size+len(data)
		a.pictures, a.seen = append(a.pictures, Picture{p.mediaType, data}), append(a.seen, p.encoded)
	}
	return fmt.Sprintf("[picture %d: %s, %d bytes]", i+1, p.mediaType, len(a.pictures[i].Data))
}
