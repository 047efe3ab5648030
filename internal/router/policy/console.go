package policy

import (
	"slices"

	"github.com/saucer-mcp/saucer/internal/mcpfile"
	"github.com/saucer-mcp/saucer/internal/suggest"
)

// ConsoleKey is the key of a file's Console.
const ConsoleKey = "console"

// Console names the callers who have more in the console than their tools and the rules give them.
type Console struct {
	// Watch are those who see everybody's commands, screens and jobs.
	Watch []string
	// TakeOver are those who can also take the mouse and the keyboard.
	TakeOver []string
}

// MayWatch reports whether the file lets a verified identity see everybody's computers.
func (f *File) MayWatch(id Identity) bool { return f.names(f.Console.Watch, id) || f.MayTakeOver(id) }

// MayTakeOver reports whether the file lets a verified identity control everybody's screens.
func (f *File) MayTakeOver(id Identity) bool { return f.names(f.Console.TakeOver, id) }

// names is false for the router's own token, which agents hold, whatever name that goes by.
func (f *File) names(list []string, id Identity) bool {
	return id.Proof != "" && id.Name != "" && slices.Contains(list, id.Name) && f.Admits(id)
}

func readConsole(value mcpfile.Value) Console {
	if !value.IsSet() {
		return Console{}
	}
	keys := value.Mapping(`"console"`, "watch", "takeOver")
	return Console{Watch: keys["watch"].Texts(), TakeOver: keys["takeOver"].Texts()}
}

// within returns the rights that both give.
func (c Console) within(other Console) (both Console) {
	for _, name := range c.Watch {
		if slices.Contains(other.Watch, name) || slices.Contains(other.TakeOver, name) {
			both.Watch = append(both.Watch, name)
		}
	}
	for _, name := range c.TakeOver {
		switch {
		case slices.Contains(other.TakeOver, name):
			both.TakeOver = append(both.TakeOver, name)
		case slices.Contains(other.Watch, name) && !slices.Contains(both.Watch, name):
			both.Watch = append(both.Watch, name)
		}
	}
	return both
}

func (c Console) warnings(callers []string) []*FieldError {
	return slices.Concat(strangers("watch", c.Watch, callers), strangers("takeOver", c.TakeOver, callers))
}

func strangers(key string, names, callers []string) (warnings []*FieldError) {
	for _, name := range names {
		switch {
		case IsOwnName(name):
			warnings = append(warnings, faultf(ConsoleKey,
				"console.%s: %q is the router's own token, which gets no rights: name one of the callers", key, name))
		case !slices.Contains(callers, name):
			warnings = append(warnings, faultf(ConsoleKey,
				"console.%s: %.100q is no caller, and so gets no rights%s", key, name, suggest.DidYouMean(name, callers)))
		}
	}
	return warnings
}
