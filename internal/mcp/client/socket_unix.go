//go:build unix

package client

import (
	"errors"
	"syscall"
)

func refusesConnections(err error) bool { return errors.Is(err, syscall.ECONNREFUSED) }
