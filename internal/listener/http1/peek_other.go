//go:build !unix

package http1

// canPeek is false since a look at a socket would block here. Only net/http, which keeps reading idle
// connections, notices that a peer has hung up.
const canPeek = false

func hungUp(uintptr, bool) bool { return false }
