package main

import (
	"cmp"
	"context"
)

// subcommands runs one of those that saucer and the plugin share, and returns its output.
type subcommands func(ctx context.Context, name string, words ...string) ([]byte, error)

// terminalDoor names neither the agent nor the server of a tool, as a person would not.
func terminalDoor(namespaceFlag string, run subcommands) door {
	return func(ctx context.Context, c call) ([]byte, error) {
		switch {
		case c.resource != "":
			return run(ctx, "resources", c.resource)
		case c.from != "":
			return run(ctx, "cp", namespaceFlag, "Shell", c.from, c.to)
		}
		words := []string{"-o", "json", c.tool, "--lease", cmp.Or(c.lease, heldLease)}
		for name, value := range c.with {
			words = append(words, name+":="+string(encode(value)))
		}
		reply, err := run(ctx, "exec", words...)
		if err != nil {
			return nil, err
		}
		return resultIn(reply)
	}
}

func (l *lab) cliDoor(url, token string) door {
	env := []string{"SAUCER_URL=" + url, "SAUCER_TOKEN=" + token}
	return terminalDoor("--namespace", func(ctx context.Context, subcommand string, words ...string) ([]byte, error) {
		return l.output(ctx, env, append([]string{l.saucer, subcommand}, words...)...)
	})
}
