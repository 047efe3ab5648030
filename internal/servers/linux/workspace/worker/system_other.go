//go:build !linux

package worker

import (
	"errors"
	"io/fs"
	"os"
)

// No worker starts here, so none of these is ever called.

func (*fileSender) Write([]byte) (int, error) { return 0, errors.ErrUnsupported }
func duplicate(*os.File) (*os.File, error)    { return nil, errors.ErrUnsupported }
func isGenerated(*os.File) bool               { return false }
func tryLock(*os.File) bool                   { return false }
func copyOwner(*os.File, fs.FileInfo) bool    { return false }
func copyAttributes(_, _ *os.File)            {}
func isOwn(fs.FileInfo) bool                  { return false }
