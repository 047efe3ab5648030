package worker

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"
)

// maxComparedBytes is how much of an old file a write looks at. No request holds more text.
const maxComparedBytes = 32 << 20

func write(path, content string, sniff sniffer) (Reply, error) {
	next, err := stage(path)
	if err != nil {
		return Reply{}, err
	}
	defer next.discard()
	old := oldContent(path)
	binary, err := isBinary(old, sniff)
	if err != nil {
		return Reply{}, err
	}
	if binary { // No read can have given it as text.
		old = nil
	}
	content, err = spellLike(old, content)
	if err != nil {
		return Reply{}, Refuse(statusConflict, "nothing was changed, because %v. "+
			"Use workspace_edit on the text around that, or delete the file first to replace it all the same", err)
	}
	if _, err := next.WriteString(content); err != nil {
		return Reply{}, err
	}
	answer, err := next.lockAndCommit()
	answer.Size = len(content)
	return answer, err
}

// oldContent returns nothing for a file that cannot be read, or that the kernel makes up.
func oldContent(path string) []byte {
	file, _, err := openRegular(path, os.O_RDONLY)
	if err != nil {
		return nil
	}
	defer file.Close()
	if isGenerated(file) {
		return nil
	}
	old, err := io.ReadAll(io.LimitReader(file, maxComparedBytes))
	if err != nil {
		return nil
	}
	return old
}

// spellLike returns content in the encoding of the file that it replaces. Content is often what a read gave,
// so it is refused where it has a placeholder for something that the reader never saw.
func spellLike(old []byte, content string) (string, error) {
	form := encodingOf(old)
	text, exact := form.decode(old)
	if strings.ContainsRune(content, utf8.RuneError) && (!exact || !utf8.ValidString(text)) {
		return "", errors.New("U+FFFD in the content stands for bytes that could not be read as text, which would be lost")
	}
	if checkSpelling(text, content) != nil {
		return "", errors.New("the file is not UTF-8, and the content has characters outside ASCII")
	}
	if mark := redactionIn(content, text); mark != "" {
		return "", fmt.Errorf("%s in the content seems to be a router's mark for a credential in the file, "+
			"which would be lost", mark)
	}
	if form.mark != "" {
		content = strings.TrimPrefix(content, byteOrderMark)
	}
	return form.encode(content)
}
