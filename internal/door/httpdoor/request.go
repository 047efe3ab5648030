package httpdoor

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/saucer-mcp/saucer/internal/mcp/budget"
	"github.com/saucer-mcp/saucer/internal/mcp/lease"
	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
	"github.com/saucer-mcp/saucer/internal/router"
	"github.com/saucer-mcp/saucer/internal/suggest"
)

// MaxRequestBytes bounds the body of a request.
const MaxRequestBytes = 32 << 20

// Request is the body of POST /v1/execute.
type Request struct {
	AgentName   string           `json:"agent_name"`
	ProcessName string           `json:"process_name,omitempty"`
	RootName    string           `json:"root_name,omitempty"`
	Lease       string           `json:"lease,omitempty"`
	EarlyExit   *bool            `json:"early_exit,omitempty"`
	Commands    []router.Command `json:"commands"`
	// Progress, if set, receives the servers' reports, with the index of their command.
	Progress func(index int, report router.Progress) `json:"-"`
}

var (
	requestFields = []string{"agent_name", "process_name", "root_name", "lease", "early_exit", "commands"}
	commandFields = []string{"tool_name", "tool_type", "namespace", "parameters", "call_id"}

	errTooManyCommands = fmt.Errorf("a batch holds at most %d commands: split it", router.MaxCommands)
)

// Batch returns the batch that the request asks for.
func (r Request) Batch() router.Batch {
	return router.Batch{
		Computer:  router.Computer{Agent: r.AgentName, Process: r.ProcessName, Root: r.RootName, Lease: r.Lease},
		Commands:  r.Commands,
		EarlyExit: r.EarlyExit == nil || *r.EarlyExit,
		Progress:  r.Progress,
	}
}

// ParseRequest reads a request's JSON. Its errors are for the person who wrote that.
func ParseRequest(data []byte) (Request, error) {
	large := len(data) > budget.Small
	data = bytes.TrimPrefix(data, []byte("\uFEFF"))
	found := rawjson.ScanKeys(data)
	// Passed on, other bytes would garble the arguments, or end a stdio server that others share.
	if !found.WellFormed && !utf8.Valid(data) {
		return Request{}, errors.New("the batch is not UTF-8, as JSON must be: convert it")
	}
	if !found.Valid {
		return Request{}, whyMalformed(data)
	}
	f := readFields(rawjson.View(data), requestFields, found.Outline)
	// The names outlive the request, and must not keep all of it in memory.
	request := Request{
		AgentName:   strings.Clone(f.text("agent_name")),
		ProcessName: strings.Clone(f.text("process_name")),
		RootName:    strings.Clone(f.text("root_name")),
	}
	if early := f.typed("early_exit", "true or false", gjson.Result.IsBool); early.Exists() {
		request.EarlyExit = new(early.Bool())
	}
	name := f.text("lease")
	list := f.typed("commands", "a list", gjson.Result.IsArray)
	switch {
	case f.err != nil:
		return request, f.err
	case !list.Exists():
		return request, errors.New(`"commands" is missing`)
	}
	if name != "" {
		if err := lease.CheckName(name); err != nil {
			return request, err
		}
		request.Lease = strings.Clone(name)
	}
	var err error
	request.Commands, err = parseCommands(list, found.Outline)
	if large {
		for i := range request.Commands {
			detach(&request.Commands[i])
		}
	}
	return request, err
}

func parseCommands(list gjson.Result, outline rawjson.Outline) ([]router.Command, error) {
	commands := []router.Command{}
	for item := range outline.Items(rawjson.Of(list)) {
		if len(commands) == router.MaxCommands {
			return commands, errTooManyCommands
		}
		f := readFields(rawjson.View(item), commandFields, outline)
		command := router.Command{
			ToolName:   f.text("tool_name"),
			ToolType:   mcpfile.Category(f.text("tool_type")),
			Namespace:  f.text("namespace"),
			Parameters: rawjson.Of(f.typed("parameters", "an object", gjson.Result.IsObject)),
			Outline:    outline,
		}
		if id := f.typed("call_id", "a string", isString); id.Exists() {
			command.CallID = new(id.Str)
		}
		if f.err == nil && !f.get("tool_name").Exists() {
			f.err = errors.New(`"tool_name" is missing`)
		}
		commands = append(commands, command)
		if f.err != nil {
			return commands, fmt.Errorf("command %d: %w", len(commands), f.err)
		}
	}
	return commands, nil
}

// detach leaves nothing of a command but its parameters in the request's buffer, which may be used again.
func detach(c *router.Command) {
	c.ToolName, c.Namespace = strings.Clone(c.ToolName), strings.Clone(c.Namespace)
	c.ToolType = mcpfile.Category(strings.Clone(string(c.ToolType)))
	if c.CallID != nil {
		c.CallID = new(strings.Clone(*c.CallID))
	}
}

// fields are the members of an object, and the first thing that was found wrong with them.
type fields struct {
	names  []string
	values [6]gjson.Result
	err    error
}

// readFields refuses unknown and repeated fields: a mistyped "parameters" must not run a tool without them.
func readFields(object gjson.Result, names []string, outline rawjson.Outline) fields {
	f := fields{names: names}
	if !object.IsObject() {
		f.err = fmt.Errorf("expected a JSON object, found %.40s", object.Raw)
		return f
	}
	for key, value := range outline.Members(rawjson.Of(object)) {
		switch i := slices.Index(names, key); {
		case i < 0:
			f.err = fmt.Errorf("unknown field %.100q%s", key, suggest.DidYouMean(key, names))
			return f
		case f.values[i].Exists():
			f.err = fmt.Errorf("%q is given twice", key)
			return f
		default:
			f.values[i] = rawjson.View(value)
		}
	}
	return f
}

func (f *fields) get(name string) gjson.Result { return f.values[slices.Index(f.names, name)] }

// typed takes null for an absent field.
func (f *fields) typed(name, want string, is func(gjson.Result) bool) gjson.Result {
	value := f.get(name)
	if is(value) {
		return value
	}
	if value.Type != gjson.Null && f.err == nil {
		f.err = fmt.Errorf("%q must be %s", name, want)
	}
	return gjson.Result{}
}

func (f *fields) text(name string) string { return f.typed(name, "a string", isString).Str }

func isString(value gjson.Result) bool { return value.Type == gjson.String }

func whyMalformed(data []byte) error {
	err := json.NewDecoder(bytes.NewReader(data)).Decode(new(json.RawMessage))
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("malformed JSON at byte %d: %w", syntax.Offset, err)
	}
	switch {
	case errors.Is(err, io.EOF):
		return errors.New("there is no JSON: the batch is empty")
	case err != nil:
		return errors.New("malformed JSON: it ends too early")
	}
	return errors.New("more follows the JSON object: send one batch")
}
