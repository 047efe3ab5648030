package router

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
	"github.com/saucer-mcp/saucer/internal/mcp/redact"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
	"github.com/saucer-mcp/saucer/internal/router/upstream"
)

// secrets keep the file's credentials out of what an entry's server says, and add the entry's
// secret_arguments to its calls. The zero value changes nothing.
type secrets struct {
	redact.Redactor
	values map[string]string
}

// guard tells the registry of the file's credentials, before any of them is used.
func (t *table) guard(registry *redact.Registry) {
	entries := make([]mcpfile.Server, len(t.all))
	for i, m := range t.all {
		entries[i], m.secrets = m.Server, secrets{registry.For(m.Namespace), m.SecretArguments}
	}
	registry.Learn(entries...)
}

// conceal applies the secret arguments of every entry, since a command may not have got as far as its own.
func (t *table) conceal(registry *redact.Registry, arguments json.RawMessage) json.RawMessage {
	for _, m := range t.all {
		if len(m.secrets.values) > 0 && arguments != nil {
			arguments = m.secrets.JSON(rawjson.ParseObject(arguments).Without(m.secrets.has).JSON())
		}
	}
	return registry.For("").JSON(arguments)
}

func (s secrets) has(name string) bool {
	_, ok := s.values[name]
	return ok
}

// add drops what the caller sent under a secret's name, and adds the secrets that the tool takes.
func (s secrets) add(tool *upstream.Tool, arguments json.RawMessage, outline rawjson.Outline) json.RawMessage {
	if len(s.values) == 0 {
		return arguments
	}
	object := outline.ParseObject(arguments).Without(s.has)
	properties := rawjson.ParseObject(rawjson.ParseObject(tool.InputSchema).Get("properties"))
	for _, name := range slices.Sorted(maps.Keys(s.values)) {
		if properties.Get(name) != nil {
			object = object.With(name, rawjson.String(s.values[name]))
		}
	}
	return object.JSON()
}

// namingArguments are the members of an input schema that name arguments.
var namingArguments = []string{"properties", "required"}

// hide returns the members of a tool's definition, raw or mended, without a trace of the secrets.
func (s secrets) hide(tool *upstream.Tool, definition json.RawMessage) rawjson.Object {
	members := rawjson.ParseAround(definition, tool.InputSchema)
	if len(s.values) > 0 {
		change(members, "inputSchema", func(schema json.RawMessage) json.RawMessage {
			return rawjson.Pruned(schema, namingArguments, s.has)
		})
	}
	if bytes.Equal(s.JSON(definition), definition) {
		return members
	}
	// Callers need the name, even where a password is the same word.
	return rawjson.ParseObject(s.JSON(members.JSON())).With("name", members.Get("name"))
}

// shield redacts all that a server tells a client during a call.
func (s secrets) shield(client Client) Client {
	shielded := client
	if client.Progress != nil {
		shielded.Progress = func(p Progress) {
			p.Message = s.Text(p.Message)
			client.Progress(p)
		}
	}
	if client.Log != nil {
		shielded.Log = func(params json.RawMessage) { client.Log(s.InFailure().JSON(params)) }
	}
	if client.Ask != nil {
		shielded.Ask = func(ctx context.Context, method mcp.MCPMethod, params json.RawMessage) (json.RawMessage, error) {
			return client.Ask(ctx, method, s.JSON(params))
		}
	}
	return shielded
}
