package office

import (
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/saucer-mcp/saucer/internal/lazy"
)

// maxHeaderBytes bounds how much of a file is read for its first row.
const maxHeaderBytes = 1 << 20

// quotedField matches a field in quotes with what stands before it, which may be any of the separators.
var quotedField = lazy.Regexp(`(^|[,;\t])"(?:[^"]|"")*"`)

// withSeparatorOf puts the separator that a file has into the CSV filter's options. LibreOffice reads with
// several at once, and would write the file back with the first of them.
func withSeparatorOf(path, options string) string {
	chosen, rest, _ := strings.Cut(options, ",")
	row, most := firstRowUnquoted(path), 0
	for _, separator := range ",;\t" {
		if count := strings.Count(row, string(separator)); count > most {
			chosen, most = strconv.Itoa(int(separator)), count
		}
	}
	return chosen + "," + rest
}

// firstRowUnquoted returns a file's first row without its quoted fields, and "" for a file that cannot be read.
func firstRowUnquoted(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, maxHeaderBytes)) // What it has read is enough to go by.
	rows := strings.TrimLeft(strings.TrimPrefix(string(head), "\uFEFF"), "\r\n")
	row, _, _ := strings.Cut(quotedField.ReplaceAllString(rows, "$1"), "\n")
	return row
}
