package sandbox

import "os"

const (
	// self is this binary, even after its file was replaced.
	self           = "/proc/self/exe"
	functionPrefix = "saucer-function-"
)

// Function is a Go function of this binary that runs as a confined program. It has no supervisor, so it
// must neither start nor signal a process.
type Function struct{ name string }

// NewFunction must initialise a variable of a package. In a process that was started for this function
// it calls main, and exits with its result. Later variables and init functions have not run by then.
func NewFunction(name string, main func(args []string) (exitCode int)) Function {
	f := Function{name: functionPrefix + name}
	if len(os.Args) > 0 && os.Args[0] == f.name {
		os.Exit(main(os.Args[1:]))
	}
	return f
}

// Command returns a command with its Path and Args set. Every process can read the arguments.
func (f Function) Command(args ...string) Command {
	return Command{Path: self, Args: append([]string{f.name}, args...)}
}
