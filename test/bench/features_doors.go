package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"

	"github.com/saucer-mcp/saucer/internal/door/aip/aiptest"
	"github.com/saucer-mcp/saucer/internal/listener/problem"
)

// The doors, which are the table's columns.
const (
	httpAPI     = "`/v1`"
	mcpHTTP     = "`/mcp`"
	mcpStdio    = "`--stdio`"
	agentServer = "Agent Server"
	cli         = "CLI"
	plugin      = "Plugin"
	pluginStdio = "`connect`"
)

var doorNames = []string{httpAPI, mcpHTTP, mcpStdio, agentServer, cli, plugin, pluginStdio}

type with = map[string]any

// call is a tool's call, or else a resource to read, or else a file to copy as "saucer cp" does.
type call struct {
	tool       string
	with       with
	key, lease string

	resource string
	from, to string
}

// door makes a call as a client would, and decodes the reply as far as the result's value.
type door func(context.Context, call) ([]byte, error)

func encode[T any](value T) []byte {
	text, _ := json.Marshal(value) // The benchmark has only texts, numbers and lists of them.
	return text
}

func onlyResult(results []aiptest.Result) ([]byte, error) {
	if len(results) != 1 || results[0].Status != "success" {
		return nil, fmt.Errorf("the call failed: %.600s", encode(results))
	}
	return results[0].Value, nil
}

func resultIn(reply []byte) ([]byte, error) {
	var batch struct{ Results []aiptest.Result }
	if err := json.Unmarshal(reply, &batch); err != nil {
		return nil, err
	}
	return onlyResult(batch.Results)
}

func httpDoor(url, token string) door {
	send := func(ctx context.Context, method, route, key string, body io.Reader, reply io.Writer) error {
		request, err := http.NewRequestWithContext(ctx, method, url+route, body)
		if err != nil {
			return err
		}
		request.Header.Set("Authorization", "Bearer "+token)
		if method == http.MethodPost {
			request.Header.Set("Content-Type", "application/json")
		}
		if key != "" {
			request.Header.Set("Idempotency-Key", key)
		}
		resp, err := transport.RoundTrip(request)
		if err != nil {
			return err
		}
		defer resp.Body.Close()
		if resp.StatusCode >= http.StatusMultipleChoices {
			return problem.Read(resp)
		}
		_, err = io.Copy(reply, resp.Body)
		return err
	}
	const files = "/v1/files/Bench/Shell/"
	return func(ctx context.Context, c call) ([]byte, error) {
		if name, isDownload := strings.CutPrefix(c.from, ":"); isDownload {
			file, err := os.Create(c.to)
			if err != nil {
				return nil, err
			}
			return nil, errors.Join(send(ctx, http.MethodGet, files+name, "", nil, file), file.Close())
		}
		if name, isUpload := strings.CutPrefix(c.to, ":"); isUpload {
			file, err := os.Open(c.from)
			if err != nil {
				return nil, err
			}
			defer file.Close()
			return nil, send(ctx, http.MethodPut, files+name, "", file, io.Discard)
		}
		commands := []with{{"tool_name": c.tool, "parameters": c.with}}
		batch := with{"agent_name": "Bench", "lease": cmp.Or(c.lease, heldLease), "commands": commands}
		var reply bytes.Buffer
		if err := send(ctx, http.MethodPost, "/v1/execute", c.key, bytes.NewReader(encode(batch)), &reply); err != nil {
			return nil, err
		}
		return resultIn(reply.Bytes())
	}
}

func mcpRequest(method string, params with) []byte {
	return encode(with{"jsonrpc": "2.0", "id": lastID.Add(1), "method": method, "params": params})
}

type mcpReply struct {
	ID, Error json.RawMessage
	Result    struct {
		StructuredContent, Content, Contents json.RawMessage
		IsError                              bool
	}
}

// mcpDoor speaks MCP by any transport.
func mcpDoor(exchange func(ctx context.Context, request []byte, reply *mcpReply) error) door {
	return func(ctx context.Context, c call) ([]byte, error) {
		method, params := "tools/call", with{"name": c.tool, "arguments": c.with}
		if c.resource != "" {
			method, params = "resources/read", with{"uri": c.resource}
		}
		var reply mcpReply
		err := exchange(ctx, mcpRequest(method, params), &reply)
		switch result := reply.Result; {
		case err != nil:
			return nil, err
		case reply.Error != nil || result.IsError:
			return nil, fmt.Errorf("the call failed: %.600s%.600s", reply.Error, result.Content)
		case result.Contents != nil:
			return result.Contents, nil
		case result.StructuredContent != nil:
			return result.StructuredContent, nil
		}
		return reply.Result.Content, nil
	}
}

func mcpOverHTTP(ctx context.Context, url, token string) (door, error) {
	c := &client{url: url, token: token}
	return mcpDoor(func(ctx context.Context, request []byte, reply *mcpReply) error {
		_, err := c.post(ctx, string(request), reply)
		return err
	}), c.initialize(ctx)
}

func (l *lab) mcpOverStdio(words ...string) (door, error) {
	in, out, err := l.spawn(words...)
	if err != nil {
		return nil, err
	}
	exchange := func(_ context.Context, request []byte, reply *mcpReply) error {
		_, err := in.Write(append(request, '\n'))
		for err == nil && reply.ID == nil { // A notification has none.
			var line []byte
			line, err = out.ReadBytes('\n')
			err = cmp.Or(err, json.Unmarshal(line, reply))
		}
		return err
	}
	self := with{"name": "bench", "version": "1"}
	hello := with{"protocolVersion": revision, "capabilities": with{}, "clientInfo": self}
	err = exchange(l.life, mcpRequest("initialize", hello), new(mcpReply))
	if err == nil {
		_, err = io.WriteString(in, `{"jsonrpc":"2.0","method":"notifications/initialized"}`+"\n")
	}
	return mcpDoor(exchange), err
}

func agentServerDoor(device *aiptest.Device) door {
	return func(ctx context.Context, c call) ([]byte, error) {
		actions := []aiptest.Action{{ToolName: c.tool, Parameters: encode(c.with)}}
		results, err := device.Run(ctx, aiptest.Message{Session: "bench", Agent: "Bench", Actions: actions})
		if err != nil {
			return nil, err
		}
		return onlyResult(results)
	}
}
