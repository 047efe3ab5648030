package batches

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"strings"

	"github.com/saucer-mcp/saucer/internal/router"
)

// record is one line of a log, and has one member. The next line is its checksum.
type record struct {
	Header    *header           `json:"header,omitempty"`
	Departure *router.Departure `json:"departure,omitempty"`
	Result    *result           `json:"result,omitempty"`
	Cancelled bool              `json:"cancelled,omitempty"`
}

// header is the request, without credentials.
type header struct {
	Caller    router.Caller    `json:"caller"`
	Computer  router.Computer  `json:"computer"`
	Commands  []router.Command `json:"commands"`
	Withheld  []int            `json:"withheld,omitempty"`
	EarlyExit bool             `json:"early_exit"`
	Seed      string           `json:"seed"`
	Doubted   bool             `json:"doubted,omitempty"`
}

// result says that the results file has one more, and how far it goes with that.
type result struct {
	Status router.Status `json:"status"`
	extent
}

const checksumLine = "%08x\n"

func (r record) writeTo(log io.Writer) error {
	out, hash := bufio.NewWriter(log), crc32.New(checksums)
	encoder := json.NewEncoder(io.MultiWriter(out, hash))
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(r); err != nil {
		return err
	}
	fmt.Fprintf(out, checksumLine, hash.Sum32())
	return out.Flush()
}

// history is what a log says.
type history struct {
	keyed     router.Keyed
	stored    extent
	cancelled bool
	// size leaves out a last record that a crash has cut short, and on which nothing was done.
	size int64
}

func readLog(log io.Reader) (history, error) {
	var h history
	for lines := bufio.NewReader(log); ; {
		line, err := lines.ReadBytes('\n')
		var sum string
		if err == nil {
			sum, err = lines.ReadString('\n')
		}
		switch {
		case errors.Is(err, io.EOF) && h.keyed.Resumed && !lostLineEnd(line, sum):
			return h, nil
		case errors.Is(err, io.EOF):
			return h, errChecksum
		case err != nil:
			return h, err
		}
		var r record
		if sum != checksumOfLine(line) || json.Unmarshal(line, &r) != nil {
			return h, errChecksum
		}
		h.apply(r)
		h.size += int64(len(line) + len(sum))
	}
}

// lostLineEnd tells a last record that was written whole, and whose line end is damaged, from one that was cut short.
// Its action may have run.
func lostLineEnd(line []byte, sum string) bool {
	if !bytes.HasSuffix(line, []byte("\n")) {
		return false
	}
	digits := strings.TrimSuffix(checksumOfLine(line), "\n")
	return !json.Valid(line) || len(sum) > len(digits) && strings.HasPrefix(sum, digits)
}

func checksumOfLine(line []byte) string {
	return fmt.Sprintf(checksumLine, crc32.Checksum(line, checksums))
}

func (h *history) apply(r record) {
	switch k := &h.keyed; {
	case r.Header != nil:
		k.Caller, k.Computer, k.Commands = r.Header.Caller, r.Header.Computer, r.Header.Commands
		k.Withheld, k.EarlyExit = r.Header.Withheld, r.Header.EarlyExit
		k.Seed, k.Doubted, k.Resumed = r.Header.Seed, r.Header.Doubted, true
	case r.Departure != nil:
		k.Last = r.Departure
	case r.Result != nil:
		k.Done, k.Last = append(k.Done, r.Result.Status), nil
		h.stored = r.Result.extent
	case r.Cancelled:
		h.cancelled = true
	}
}
