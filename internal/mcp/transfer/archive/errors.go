package archive

import (
	"errors"
	"fmt"
	"os"
	"strings"
)

// IsDirectory begins the refusal of a directory where a file is wanted, as it can travel only as an archive.
const IsDirectory = "it is a directory:"

// ErrInvalid is in the chain of an error that is the stream's fault.
var ErrInvalid = errors.New("the tar stream is not valid")

// magicBytes is enough to recognise each format of explainStart.
const magicBytes = 6

// explainStart is for a stream whose first header could not be read.
func explainStart(start string, err error) error {
	for magic, program := range map[string]string{
		"\x1f\x8b": "gzip", "BZh": "bzip2", "\xfd7zXZ": "xz", "\x28\xb5\x2f\xfd": "zstd",
	} {
		if strings.HasPrefix(start, magic) {
			return fmt.Errorf("%w: it is compressed with %s, so pipe it through %[2]s -dc first", ErrInvalid, program)
		}
	}
	return err
}

// explainEscape puts words to os.Root's refusal of a way out.
func explainEscape(root *os.Root, err error) error {
	// That error is not exported, so it is taken from a path that is sure to be refused.
	_, escape := root.Lstat("..")
	if !errors.Is(err, errors.Unwrap(escape)) {
		return err
	}
	return errors.New("a link on its path, or its own target, is absolute or leads out of the directory, " +
		"and nothing is written that way: remove the link, or copy to where it leads")
}
