package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"
)

// listingBound is how many times as long as asking the server a listing may take.
const listingBound = 2

// catalogueTool is about as large as those of public servers. Each has an argument for secret_arguments to hide.
const catalogueTool = `{"name":"update_record_%d","description":"Updates a record of kind %[1]d in the account's store, ` +
	`and returns it as it is afterwards. Fields that are left out keep their values.","inputSchema":{"type":"object",` +
	`"properties":{"id":{"type":"string","description":"The record's id."},"api_key":{"type":"string"},` +
	`"state":{"type":"string","enum":["open","closed"],"description":"The state to put it in."},` +
	`"labels":{"type":"array","items":{"type":"string"},"description":"Labels that replace the present ones."}},` +
	`"required":["id","api_key"]},"annotations":{"readOnlyHint":false}}`

// catalogues has each list encoded once, so that the server is as quick as one can be.
var catalogues sync.Map

func catalogueOf(size int) []byte {
	if known, ok := catalogues.Load(size); ok {
		return known.([]byte)
	}
	tools := make([]string, size)
	for i := range tools {
		tools[i] = fmt.Sprintf(catalogueTool, i)
	}
	list := []byte(`{"tools":[` + strings.Join(tools, ",") + `]}`)
	catalogues.Store(size, list)
	return list
}

// listedTool is a tool in either form. Its schema is not decoded, which a real client would add to both sides.
type listedTool struct {
	Name, Description string
	InputSchema       json.RawMessage
	ToolName          string          `json:"tool_name"`
	RowSchema         json.RawMessage `json:"input_schema"`
}

const statelessRevision = "2026-07-28"

func (c *client) list(ctx context.Context) ([]listedTool, error) {
	var reply struct {
		Result  struct{ Tools []listedTool }
		Results []struct{ Result []listedTool }
	}
	body := `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`
	switch {
	case c.batches:
		body = `{"agent_name":"Bench","commands":[{"tool_name":"list_tools"}]}`
	case c.stateless:
		body = `{"jsonrpc":"2.0","id":1,"method":"tools/list","params":{"_meta":{"io.modelcontextprotocol/protocolVersion":"` +
			statelessRevision + `","io.modelcontextprotocol/clientCapabilities":{}}}}`
	}
	_, err := c.post(ctx, body, &reply)
	if len(reply.Results) == 1 {
		return reply.Results[0].Result, err
	}
	return reply.Result.Tools, err
}

func (c *client) addStatelessHeaders(header http.Header) {
	if c.stateless {
		header.Set("Mcp-Protocol-Version", statelessRevision)
		header.Set("Mcp-Method", "tools/list")
	}
}

// printTools is the baseline of "saucer tools": a process that asks the server, and prints a line for each tool.
func printTools(url string) error {
	tools, err := (&client{url: url}).list(context.Background())
	out := bufio.NewWriter(os.Stdout)
	fmt.Fprintln(out, "NAME DESCRIPTION")
	for _, tool := range tools {
		fmt.Fprintln(out, tool.Name, tool.Description)
	}
	if err != nil {
		return err
	}
	return out.Flush()
}

// lister lists the tools in one way, and returns how many it got.
type lister func(context.Context) (int, error)

func byRequest(c client) lister {
	return func(ctx context.Context) (int, error) {
		tools, err := c.list(ctx)
		return len(tools), err
	}
}

func byProcess(token, program string, args ...string) lister {
	return func(ctx context.Context) (int, error) {
		child := exec.CommandContext(ctx, program, args...)
		child.Env, child.Stderr = append(os.Environ(), "SAUCER_TOKEN="+token), os.Stderr
		out, err := child.Output()
		return bytes.Count(out, []byte("\n")) - 1, err
	}
}

// compareListings prints how long the router takes to list a large catalogue, over how long its server does.
func (r *rig) compareListings(ctx context.Context) (err error) {
	if err := r.install(); err != nil {
		return err
	}
	if r.origin, _, err = r.startSelf("-serve=echo", "-echo="+r.echo); err != nil {
		return err
	}
	policy, callerToken, err := r.writePolicy()
	if err != nil {
		return err
	}
	const prefix, secret = "prefix: store_", "secret_arguments: {api_key: bench-7Hq2Lm9XcV4bN8zK}"
	fmt.Printf("Listing %d tools, over asking the server directly (at most %d). Medians of %d rounds.\n", r.tools, listingBound, r.rounds)
	head("Entry", "`list_tools`", "`tools/list`, session", "`tools/list`, stateless", "`saucer tools`", "directly", "memory at rest")
	for _, setup := range []struct {
		name, keys string
		ruled      bool
	}{
		{name: "plain"},
		{name: "prefix", keys: prefix},
		{name: "secret argument", keys: secret},
		{name: "ten rules", ruled: true},
		{name: "all three", keys: prefix + ", " + secret, ruled: true},
	} {
		var flags []string
		if setup.ruled {
			flags = []string{"--policy", policy}
		}
		t := &target{name: setup.name, client: client{batches: true}}
		entry := fmt.Sprintf("{namespace: Store, type: http, url: '%s', %s}", r.catalogueURL(), setup.keys)
		if _, err := r.launch(ctx, t, []string{entry}, flags); err != nil {
			return err
		}
		if setup.ruled {
			t.token = callerToken
		}
		if err := r.timeListings(ctx, t); err != nil {
			return fmt.Errorf("%s: %w", t.name, err)
		}
		end(r.children[len(r.children)-1])
	}
	return nil
}

func (r *rig) catalogueURL() string { return fmt.Sprintf("%s/catalogue/%d", r.origin, r.tools) }

func (r *rig) timeListings(ctx context.Context, t *target) error {
	time.Sleep(time.Second)
	atRest := t.process.memory("RssAnon")
	session := client{url: mcpURL(t.url), token: t.token}
	if err := session.initialize(ctx); err != nil {
		return err
	}
	listers := []lister{
		byRequest(client{url: r.catalogueURL()}),
		byRequest(t.client),
		byRequest(session),
		byRequest(client{url: session.url, token: t.token, stateless: true}),
		byProcess("", "/proc/self/exe", "-print-tools", r.catalogueURL()),
		byProcess(t.token, r.saucer, "tools", "--url", strings.TrimSuffix(t.url, "/v1/execute")),
	}
	times := make([][]float64, len(listers))
	for range r.rounds {
		for i, list := range listers {
			began := time.Now()
			count, err := list(ctx)
			if err != nil {
				return err
			}
			if count != r.tools {
				return fmt.Errorf("listing %d has %d tools", i, count)
			}
			times[i] = append(times[i], time.Since(began).Seconds())
		}
	}
	judged := func(way, base int) string {
		value := ratio(times[way], times[base])
		return fmt.Sprintf("%.2f: %s", value, verdict(value <= listingBound))
	}
	row(t.name, judged(1, 0), judged(2, 0), judged(3, 0), judged(5, 4), cell("%.0f ms", 1e3*median(times[0])), cell("%.0f MiB", atRest))
	return nil
}
