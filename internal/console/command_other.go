//go:build !unix

package console

func readInBackground() {}
