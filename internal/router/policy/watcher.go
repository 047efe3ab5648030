package policy

import (
	"context"
	"fmt"
	"log/slog"
	"reflect"

	"github.com/saucer-mcp/saucer/internal/mcpfile"
	"github.com/saucer-mcp/saucer/internal/mcpfile/reload"
)

// Watcher follows a policy's file. While the file is wrong, the last good policy stays in force, Narrowed
// if the file's callers can still be read.
type Watcher = reload.Follower[Policy]

// Open starts watching a file, and loads it. The caller closes the Watcher. Each policy's warnings are logged.
func Open(ctx context.Context, name string) (*Watcher, *Policy, error) {
	return reload.Follow(ctx, name, reload.Format[Policy]{
		Parse: (&history{}).parse, Same: same, Summary: summary,
		Fallback: "the last good rules stay in force, and no caller that it drops or changes is admitted",
	})
}

func summary(p *Policy) string {
	admitted := 0
	for _, caller := range p.Callers {
		if !caller.Suspended {
			admitted++
		}
	}
	return fmt.Sprintf("callers: %d, rules: %d", admitted, len(p.Rules))
}

func same(a, b *Policy) bool {
	return reflect.DeepEqual(a.File, b.File)
}

// history reads the versions of one file.
type history struct {
	good *Policy
}

func (h *history) parse(name string, text []byte) (*Policy, error) {
	top, err := mcpfile.ReadSibling(name, text)
	if err != nil {
		return nil, err
	}
	p, err := readPolicy(top)
	if err == nil && h.good != nil && len(h.good.Rules) > 0 {
		err = checkWhole(name, top)
	}
	if err != nil {
		return h.narrowed(top), err
	}
	if h.good == nil || !same(p, h.good) {
		for _, warning := range p.Warnings {
			slog.Warn("the policy may not be as meant", "file", name, "cause", warning)
		}
	}
	h.good = p
	return p, nil
}

// checkWhole refuses a file that does not say what has become of the rules. That is what a program leaves that
// failed before it wrote them.
func checkWhole(name string, top mcpfile.Value) error {
	keys := top.Mapping("", fileKeys...)
	switch {
	case !top.IsSet():
		return fmt.Errorf(`%s: the file has become empty, so no caller is admitted: restore it, `+
			`or write "{}" to lift all rules`, name)
	case len(keys) > 0 && !keys[RulesList].IsWritten():
		return fmt.Errorf(`%s: "rules" is gone, as from a file that was cut short: restore it, `+
			`or write "rules: []" to lift all rules`, name)
	}
	return nil
}

// narrowed returns nil where a wrong file does not show which callers it has.
func (h *history) narrowed(top mcpfile.Value) *Policy {
	top = top.Apart()
	keys := top.Mapping("", fileKeys...)
	list := keys[CallersList].Apart()
	items := list.List()
	mayBeMistyped := !list.IsWritten() && top.Err() != nil
	if h.good == nil || mayBeMistyped || len(items) == 0 && list.Err() != nil {
		return nil
	}
	edit := File{Cluster: readCluster(keys["cluster"].Apart()), Console: readConsole(keys[ConsoleKey].Apart())}
	for _, item := range items {
		item = item.Apart()
		if caller, _ := readCaller(item); item.Err() == nil {
			edit.Callers = append(edit.Callers, caller)
		}
	}
	narrowed := *h.good
	narrowed.File = h.good.Narrowed(edit)
	return &narrowed
}
