package worker

import (
	"errors"
	"fmt"
	"syscall"

	"github.com/saucer-mcp/saucer/internal/mcp/transfer/archive"
)

// These are HTTP's.
const (
	statusBadRequest          = 400
	statusForbidden           = 403
	statusNotFound            = 404
	statusConflict            = 409
	statusInternalServerError = 500
	statusInsufficientStorage = 507
)

// RefusalError has the HTTP status that a transfer would get. A tool reports only its words.
type RefusalError struct {
	Status int
	Detail string
}

func (e *RefusalError) Error() string { return e.Detail }

// Refuse formats a refusal.
func Refuse(status int, format string, args ...any) *RefusalError {
	return &RefusalError{Status: status, Detail: fmt.Sprintf(format, args...)}
}

// Explain names the path, the cause and the next step.
func Explain(path string, err error) *RefusalError {
	subject := fmt.Sprintf("%.300q", path)
	entry, inEntry := errors.AsType[*archive.EntryError](err)
	if inEntry {
		subject, err = fmt.Sprintf("%.300q in %s", entry.Name, subject), entry.Err
	}
	if known, ok := errors.AsType[*RefusalError](err); ok {
		return Refuse(known.Status, "%s: %s", subject, known.Detail)
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		status, advice := adviceOn(errno)
		return Refuse(status, "%s: %v: %s", subject, errno, advice)
	}
	switch {
	case errors.Is(err, archive.ErrChanged):
		return Refuse(statusConflict, "%s: %v", subject, err)
	case inEntry, errors.Is(err, archive.ErrInvalid):
		return Refuse(statusBadRequest, "%s: %v", subject, err)
	}
	return Refuse(statusInternalServerError, "%s: %v", subject, err)
}

func adviceOn(errno syscall.Errno) (status int, advice string) {
	switch errno {
	case syscall.ENOENT:
		return statusNotFound, "check the path, which is absolute or relative to the workspace"
	case syscall.EACCES, syscall.EPERM, syscall.EROFS, syscall.EXDEV:
		return statusForbidden, "it is closed to commands too, so choose another path"
	case syscall.ENOSPC, syscall.EDQUOT, syscall.EFBIG:
		return statusInsufficientStorage, "the disk is full, so delete files or give the workspace more room"
	case syscall.EISDIR, syscall.ENOTDIR, syscall.EEXIST, syscall.ELOOP:
		return statusConflict, "remove what is in the way, or choose another path"
	case syscall.EBUSY:
		return statusConflict, "an archive cannot replace a mounted file, so send that one alone"
	case syscall.ENAMETOOLONG:
		return statusBadRequest, "choose a shorter one"
	}
	return statusInternalServerError, "check the file and its disk"
}
