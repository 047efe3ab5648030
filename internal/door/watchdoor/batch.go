package watchdoor

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/saucer-mcp/saucer/internal/listener/problem"
	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
	"github.com/saucer-mcp/saucer/internal/router"
	"github.com/saucer-mcp/saucer/internal/router/activity"
)

// savedBatch becomes the body of POST /v1/execute.
type savedBatch struct {
	first activity.Command
	// lease is the first that a command had.
	lease    string
	leased   bool
	failed   bool
	goesOn   bool
	ids      map[string]bool
	commands [][]byte
}

func (d *door) batch(w http.ResponseWriter, r *http.Request) {
	var asked struct {
		IDs []string `json:"ids"`
	}
	if !decodeBody(r, &asked) || len(asked.IDs) == 0 || len(asked.IDs) > router.MaxCommands {
		detail := fmt.Sprintf(`a batch is saved with {"ids": ["…"]}, which names 1 to %d commands`, router.MaxCommands)
		problem.Write(w, http.StatusBadRequest, detail)
		return
	}
	viewer, saved := d.router.ViewerOf(callerOf(r)), savedBatch{ids: map[string]bool{}}
	for _, id := range asked.IDs {
		command, contents, found := d.router.Activity().Find(viewer, id)
		name, why := fmt.Sprintf("%.100q", id), notInHistory
		if found {
			name, why = fmt.Sprintf("%s (%s)", id, command.Tool), saved.obstacleTo(command, contents)
		}
		if why != "" {
			problem.Write(w, http.StatusUnprocessableEntity, fmt.Sprintf("leave out command %s: %s", name, why))
			return
		}
		saved.add(command, contents)
	}
	private(w, "application/json")
	_, _ = w.Write(saved.encode()) // A failed write means that the caller has left.
}

func (b *savedBatch) obstacleTo(c activity.Command, contents *activity.Contents) string {
	switch {
	case c.Takeover:
		return "it is a takeover, and what a person does is never kept"
	case c.State != activity.Done:
		return "it has not ended"
	case contents == nil:
		return notKept
	case contents.Replay.Obstacle != "":
		return contents.Replay.Obstacle
	case b.ids[c.ID]:
		return "it is named twice"
	case len(b.commands) == 0:
		return ""
	case c.Agent != b.first.Agent || c.Root != b.first.Root || c.Process != b.first.Process:
		return "a batch has one agent, root and process, and the first command had others"
	case c.Lease != "" && b.lease != "" && c.Lease != b.lease:
		return "a batch has one lease, and an earlier command had another"
	}
	return ""
}

func (b *savedBatch) add(c activity.Command, contents *activity.Contents) {
	if len(b.commands) == 0 {
		b.first = c
	}
	replay := contents.Replay
	b.ids[c.ID], b.lease, b.leased = true, cmp.Or(b.lease, c.Lease), b.leased || replay.Leased
	b.goesOn = b.failed
	b.failed = b.failed || c.Status != string(router.Success)

	command := rawjson.Object{{Key: "tool_name", Value: rawjson.String(replay.Tool)}}
	command = withText(withText(command, "tool_type", replay.Category), "namespace", replay.Namespace)
	b.commands = append(b.commands, command.With("parameters", rawjson.OneLine(bytes.Clone(contents.Arguments))).JSON())
}

func withText(object rawjson.Object, key, text string) rawjson.Object {
	if text == "" {
		return object
	}
	return object.With(key, rawjson.String(text))
}

// encode puts each command on a line, with its arguments as they were written.
func (b *savedBatch) encode() []byte {
	batch := withText(nil, "agent_name", b.first.Agent)
	batch = withText(withText(batch, "root_name", b.first.Root), "process_name", b.first.Process)
	if b.leased {
		// Under the old name it would run on the pod that an agent may still be using.
		batch = withText(batch, "lease", "saved-"+strings.ToLower(rand.Text()[:10]))
	}
	if b.goesOn {
		batch = batch.With("early_exit", json.RawMessage("false")) // The commands went on after a failure.
	}
	list := fmt.Appendf(nil, "[\n  %s\n]", bytes.Join(b.commands, []byte(",\n  ")))
	return []byte(rawjson.ForPeople(batch.With("commands", list).JSON()) + "\n")
}
