package worker

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"unicode/utf8"

	"github.com/saucer-mcp/saucer/internal/servers/linux/characters"
)

const (
	// MaxReplyBytes bounds the text of one read.
	MaxReplyBytes = 128 << 10
	maxImageBytes = 5 << 20
)

// Lines is a part of a text file.
type Lines struct {
	Content string `json:"content"`
	// First and Last are 0 where there is no line.
	First int  `json:"first_line"`
	Last  int  `json:"last_line"`
	More  bool `json:"more"`
	// Total is known once the end is reached.
	Total int `json:"-"`
	// Truncated tells that the one line is longer than a reply.
	Truncated bool `json:"truncated,omitempty"`
	// NextColumn is where the rest of that line begins.
	NextColumn int `json:"next_column,omitempty"`
	// Encoding is empty for plain UTF-8.
	Encoding string `json:"encoding,omitempty"`
}

// BinaryFile describes a file that is not text.
type BinaryFile struct {
	Size int64  `json:"size"`
	Type string `json:"type"`
	Note string `json:"note"`
}

func read(path string, offset, column, limit int, sniff sniffer) (Reply, error) {
	file, info, err := openRegular(path, os.O_RDONLY)
	if err != nil {
		return Reply{}, err
	}
	defer file.Close()
	input := bufio.NewReaderSize(file, BufferBytes)
	head, err := input.Peek(sniffBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return Reply{}, err
	}
	binary, err := isBinary(head, sniff)
	if err != nil {
		return Reply{}, err
	}
	// In /proc, where the size is 0, NUL parts the words of a command line.
	if binary && info.Size() > 0 {
		kind, err := sniff(head)
		if err != nil {
			return Reply{}, err
		}
		return readBinary(input, BinaryFile{Size: info.Size(), Type: kind})
	}
	form := encodingOf(head)
	_, _ = input.Discard(len(form.mark))
	part, err := readLines(bufio.NewReaderSize(form.NewDecoder().Reader(input), BufferBytes), offset, column, limit)
	part.Encoding = cmp.Or(part.Encoding, form.name)
	return Reply{Lines: &part}, err
}

func readBinary(input io.Reader, file BinaryFile) (Reply, error) {
	switch isWhole := imageIsWhole[file.Type]; {
	case isWhole == nil:
		file.Note = "It is not text. Use a command on it, or download it."
	case file.Size > maxImageBytes:
		file.Note = fmt.Sprintf("The image is larger than %d MiB. Scale it down, or download it.", maxImageBytes>>20)
	default:
		image, err := readAtMost(input, maxImageBytes)
		if err != nil || isWhole(image) {
			return Reply{Binary: &file, Data: image}, err
		}
		file.Note = "The image lacks its end. Read it again if it is still being written, or else make it anew."
	}
	return Reply{Binary: &file}, nil
}

// readLines gives whole lines, unless the first alone is too long. A later one waits for the next reply.
// The first line starts at column, which counts bytes from 1.
func readLines(input *bufio.Reader, offset, column, limit int) (Lines, error) {
	var part Lines
	var content []byte
	end, err := lineDelimiter(input)
	if err != nil {
		return part, err
	}
	passed := 0
	for part.Last-offset+1 < limit && !part.Truncated {
		skip, room := 0, 0
		if passed+1 == offset {
			skip = column - 1
		}
		if passed+1 >= offset {
			room = MaxReplyBytes - len(content)
		}
		line, whole, err := nextLine(input, end, skip, room)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return part, err
		}
		passed++
		if passed < offset {
			continue
		}
		if !whole && part.Last > 0 {
			part.More = true
			break
		}
		content = append(content, line...)
		part.First, part.Last, part.Truncated = offset, passed, !whole
	}
	if _, err := input.Peek(1); err == nil || part.Truncated {
		part.More = true
	}
	if !part.More {
		part.Total = passed
	}
	if part.Truncated {
		content = characters.Whole(content)
		part.NextColumn = column + len(content)
	}
	part.Content = string(content)
	if !utf8.Valid(content) {
		part.Content, part.Encoding = string(bytes.Runes(content)), UnknownEncoding
	}
	return part, nil
}

// lineDelimiter is CR for a text that has no LF, as it is for an edit. It goes by as much as input can hold.
func lineDelimiter(input *bufio.Reader) (byte, error) {
	head, err := input.Peek(input.Size())
	if err != nil && !errors.Is(err, io.EOF) {
		return 0, err
	}
	// A CR at the very end may be half of a CRLF.
	if !bytes.Contains(head, []byte("\n")) && bytes.Contains(bytes.TrimSuffix(head, []byte("\r")), []byte("\r")) {
		return '\r', nil
	}
	return '\n', nil
}

// nextLine passes over one line, and returns up to room bytes of it, after the first skip.
// It gives io.EOF only where none is left.
func nextLine(input *bufio.Reader, end byte, skip, room int) (line []byte, whole bool, err error) {
	for size := 0; ; {
		piece, err := input.ReadSlice(end)
		wanted := piece[min(max(skip-size, 0), len(piece)):]
		size += len(piece)
		line = append(line, wanted[:min(len(wanted), room-len(line))]...)
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		}
		if size > 0 && errors.Is(err, io.EOF) {
			err = nil
		}
		return line, size-skip <= room, err
	}
}
