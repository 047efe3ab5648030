package mcpfile

import (
	"bytes"
	"fmt"
	"hash/maphash"

	"github.com/saucer-mcp/saucer/internal/lazy"
)

// These limits keep a router within its memory. A profile's Secret is full before a real profile reaches one.
const (
	// MaxBytes is the size of the largest file that is read.
	MaxBytes = 4 << 20
	// maxMarks bounds the tree that the YAML library builds, at some 200 bytes a node, before any of it can be checked.
	maxMarks = 250_000
	// maxEntries bounds the entries, and likewise the agents with their roots, once aliases are written out.
	maxEntries = 25_000
	// maxConnections bounds the entries that differ in where they go or as whom, at some 40 KiB each.
	maxConnections = 5_000
	// maxSettings bounds the text of those entries' settings, and maxRows the rows of all entries' tables.
	// Any of them may be a credential, which a router holds in each form that a server could echo.
	maxSettings = 3 << 19
	maxRows     = 50_000
)

const quoted = `"(?:[^"\\]|\\.)*"`

// simpleLine is a line as Marshal writes them. It opens no bracket or quote that it does not close.
var simpleLine = lazy.Regexp(`^([ ?:-]* |)(?:(?:[\w.-]+|` + quoted + `):(?: |$))?(?:(?:!literal )?` + quoted + `|[\w.µ]*|\{\})$`)

// tooManyMarks reports whether a text has over maxMarks of the characters that can start a node or a comment.
// Only a parser can tell which of them are in quotes, except for as long as all lines are simple.
func tooManyMarks(text []byte) bool {
	marks := countMarks(text)
	for line := range bytes.Lines(text) {
		if marks <= maxMarks {
			return false
		}
		parts := simpleLine.FindSubmatch(bytes.TrimSuffix(line, []byte("\n")))
		if parts == nil {
			break
		}
		const keyColon = 1
		marks -= max(0, countMarks(line)-countMarks(parts[1])-keyColon)
	}
	return marks > maxMarks
}

func countMarks(text []byte) int {
	marks := 0
	for i, c := range text {
		switch c {
		case ',', ':', '?', '[', '{', '#':
			marks++
		case '-':
			// Before a printable ASCII character it is part of a word. Some of YAML's line breaks are not ASCII.
			if i+1 == len(text) || text[i+1] <= ' ' || text[i+1] > '~' {
				marks++
			}
		}
	}
	return marks
}

// tally counts one more of something that aliases can multiply.
func (p *parser) tally(count *int, line int, what string) {
	*count++
	if *count > maxEntries {
		p.failf(line, "the file has more than %d %s, counting each use of an alias: split it among routers", maxEntries, what)
	}
}

var connectionSeed = maphash.MakeSeed()

// tallyConnection counts the connection that an entry needs, unless an earlier entry needs the same.
func (p *parser) tallyConnection(s *Server) {
	p.rows += len(s.Env) + len(s.Headers) + len(s.SecretArguments)
	if p.rows > maxRows {
		p.failf(s.Line, `the file has more than %d names in "env", "headers" and "secret_arguments", `+
			"counting each use of an alias: split it among routers", maxRows)
	}
	if s.Unavailable != "" {
		return
	}
	var sum maphash.Hash
	sum.SetSeed(connectionSeed)
	if s.Type == Stdio {
		_, _ = sum.WriteString(s.Namespace) // Two names for one program are two processes.
	}
	size, _ := fmt.Fprintln(&sum, s.Type, s.Reset, s.URL, s.Command, s.StartArgs, s.Env, s.Cwd,
		s.Auth, s.Headers, s.CAFile, s.SecretArguments, s.OAuth)
	if p.connections == nil {
		p.connections = map[uint64]bool{}
	}
	if p.connections[sum.Sum64()] {
		return
	}
	p.connections[sum.Sum64()] = true
	p.settings += size
	if p.settings > maxSettings {
		p.failf(s.Line, "the servers' addresses, arguments and credentials take more than 1.5 MiB: pass long values in files")
	}
	if len(p.connections) > maxConnections {
		p.failf(s.Line, "the file has more than %d different servers: split it among routers", maxConnections)
	}
}
