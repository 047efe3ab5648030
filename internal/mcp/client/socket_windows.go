package client

import (
	"errors"

	"golang.org/x/sys/windows"
)

func refusesConnections(err error) bool { return errors.Is(err, windows.WSAECONNREFUSED) }
