//go:build interop

package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os/exec"

	"github.com/tidwall/gjson"
)

// session is an MCP client of a router. It keeps the first error, and all that the router says.
type session struct {
	in   *json.Decoder
	out  *json.Encoder
	said bytes.Buffer
	id   int
	err  error
}

// use runs a router, and returns its answers and its log.
func use(router *exec.Cmd) ([]byte, error) {
	var log bytes.Buffer
	router.Stderr = &log
	in, inErr := router.StdoutPipe()
	out, outErr := router.StdinPipe()
	if err := errors.Join(inErr, outErr, router.Start()); err != nil {
		return nil, err
	}
	s := &session{out: json.NewEncoder(out)}
	s.in = json.NewDecoder(io.TeeReader(in, &s.said))
	s.useAll()
	err := errors.Join(s.err, out.Close(), router.Wait())
	return append(s.said.Bytes(), log.Bytes()...), err
}

func (s *session) useAll() {
	s.ask("initialize", object{
		"protocolVersion": "2025-11-25", "clientInfo": object{"name": "driver", "version": "1"},
		"capabilities": object{"elicitation": object{}},
	})
	s.send(object{"method": "notifications/initialized"})
	tools := s.ask("tools/list", object{}).Get("tools").Array()
	for _, call := range given.Get("toolCalls").Array() {
		s.ask("tools/call", call.Value())
		tools = nil
	}
	for _, tool := range tools {
		arguments := object{}
		if tool.Get("inputSchema.properties.a").Exists() {
			arguments = object{"a": 2, "b": 3}
		}
		if tool.Get("inputSchema.properties.schema").Exists() {
			arguments["schema"] = tools[0].Get("inputSchema").Value()
		}
		s.ask("tools/call", object{"name": tool.Get("name").Str, "arguments": arguments})
	}
	if scenario != "http-standard-headers" {
		return
	}
	for _, resource := range s.ask("resources/list", object{}).Get("resources").Array() {
		s.ask("resources/read", object{"uri": resource.Get("uri").Str})
	}
	for _, prompt := range s.ask("prompts/list", object{}).Get("prompts").Array() {
		s.ask("prompts/get", object{"name": prompt.Get("name").Str})
	}
}

func (s *session) send(message object) {
	message["jsonrpc"] = "2.0"
	s.err = errors.Join(s.err, s.out.Encode(message))
}

// ask returns the result of a request, and accepts each form that comes before it.
func (s *session) ask(method string, params any) gjson.Result {
	s.id++
	s.send(object{"id": s.id, "method": method, "params": params})
	for s.err == nil {
		var raw json.RawMessage
		s.err = s.in.Decode(&raw)
		switch message := gjson.ParseBytes(raw); message.Get("method").Str {
		case "":
			return message.Get("result")
		case "elicitation/create":
			content := filledIn(message.Get("params.requestedSchema.properties"))
			s.send(object{"id": message.Get("id").Value(), "result": object{"action": "accept", "content": content}})
		}
	}
	return gjson.Result{}
}

// filledIn keeps a form's defaults, as its user would, and ticks its other boxes.
func filledIn(fields gjson.Result) object {
	content := object{}
	for name, field := range fields.Map() {
		if field.Get("default").Exists() {
			content[name] = field.Get("default").Value()
		} else if field.Get("type").Str == "boolean" {
			content[name] = true
		}
	}
	return content
}
