// Command empty does nothing, and so shows how much of a command's start is that of Go's runtime.
package main

func main() {}
