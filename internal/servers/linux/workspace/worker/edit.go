package worker

import (
	"cmp"
	"errors"
	"os"
	"strings"
)

const maxEditBytes = 16 << 20

func edit(path, old, replacement string, sniff sniffer) (Reply, error) {
	locked, err := lock(path)
	if err != nil {
		return Reply{}, err
	}
	defer locked.Close()
	file, info, err := openRegular(path, os.O_RDONLY)
	if err != nil {
		return Reply{}, err
	}
	defer file.Close()
	content, err := readAtMost(file, maxEditBytes)
	if err != nil {
		return Reply{}, err
	}
	edited, line, err := editContent(content, old, replacement, sniff)
	if err != nil {
		return Reply{}, Refuse(statusConflict, "nothing was changed, because %v", err)
	}
	next, err := stage(path)
	if err != nil {
		return Reply{}, err
	}
	defer next.discard()
	if _, err := next.WriteString(edited); err != nil {
		return Reply{}, err
	}
	if err := next.takeAfter(locked); err != nil {
		return Reply{}, err
	}
	// Commands pay no heed to the lock.
	now, err := os.Stat(path)
	if err != nil || !os.SameFile(now, info) || now.Size() != info.Size() || !now.ModTime().Equal(info.ModTime()) {
		return Reply{}, Refuse(statusConflict, "nothing was changed, because a command wrote to it meanwhile: try again")
	}
	return Reply{Line: line}, next.commit()
}

// editContent edits a file's bytes in the file's own encoding.
func editContent(content []byte, old, replacement string, sniff sniffer) (edited string, line int, err error) {
	if binary, err := isBinary(content, sniff); binary || err != nil {
		return "", 0, cmp.Or(err, errors.New("it is not text: use a command on it"))
	}
	form := encodingOf(content)
	text, exact := form.decode(content)
	if !exact {
		return "", 0, errors.New("it is not valid UTF-16, and could not be written back as it is: use a command on it")
	}
	if form.mark != "" && strings.HasPrefix(old, byteOrderMark) {
		old, replacement = old[len(byteOrderMark):], strings.TrimPrefix(replacement, byteOrderMark)
	}
	text, line, err = substitute(text, old, replacement)
	if err != nil {
		return "", 0, err
	}
	edited, err = form.encode(text)
	return edited, line, err
}
