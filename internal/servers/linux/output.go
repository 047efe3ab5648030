package linux

import (
	"fmt"
	"slices"
	"unicode/utf8"
	"unsafe"

	"github.com/saucer-mcp/saucer/internal/servers/linux/characters"
	"github.com/saucer-mcp/saucer/internal/servers/linux/sandbox"
)

func droppedLine(count int64) string {
	return fmt.Sprintf("[%d bytes of output were dropped here]\n", count)
}

// text takes over the output's memory. It leaves one byte of each run that is not UTF-8, which becomes
// U+FFFD only as the reply is written, since that is three times as long.
func text(output sandbox.Output) string {
	rest := markGap(output)
	kept, afterInvalid := rest[:0], false
	if utf8.Valid(rest) {
		kept, rest = rest, nil
	}
	for len(rest) > 0 {
		r, size := utf8.DecodeRune(rest)
		invalid := r == utf8.RuneError && size == 1
		switch {
		case !invalid:
			kept = append(kept, rest[:size]...)
		case !afterInvalid:
			kept = append(kept, 0xff)
		}
		rest, afterInvalid = rest[size:], invalid
	}
	return unsafe.String(unsafe.SliceData(kept), len(kept)) //nolint:gosec // Nothing else holds these bytes.
}

// markGap widens the gap in a long output to whole characters, and puts a line there that counts it.
func markGap(output sandbox.Output) []byte {
	if output.Dropped == 0 {
		return output.Kept
	}
	from, to := len(characters.Whole(output.Kept[:output.Gap])), output.Gap
	for to < min(output.Gap+utf8.UTFMax-1, len(output.Kept)) && !utf8.RuneStart(output.Kept[to]) {
		to++
	}
	return slices.Replace(output.Kept, from, to, []byte("\n"+droppedLine(output.Dropped+int64(to-from)))...)
}
