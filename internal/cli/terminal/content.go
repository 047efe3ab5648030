package terminal

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/spf13/cobra"

	"github.com/saucer-mcp/saucer/internal/door/mcpdoor"
	"github.com/saucer-mcp/saucer/internal/mcp/jsonrpc"
	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
	"github.com/saucer-mcp/saucer/internal/router"
)

// maxPages ends the listing of a server that pages without end.
const maxPages = 1000

// browser is a computer as the commands for resources and prompts use it.
type browser struct {
	*computer
	cmd    *cobra.Command
	print  printer
	asJSON bool
}

// browsing completes a command that lists without arguments, and else shows one item.
func browsing(cmd *cobra.Command, open Open, list func(browser) error, show func(browser, []string) error) *cobra.Command {
	o := &options{open: open}
	o.addComputer(cmd, "")
	o.output.Add(cmd)
	cmd.ValidArgsFunction = cobra.NoFileCompletions
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		p := newPrinter(cmd)
		c, err := o.computer(cmd.Context(), o.request(), p.remarks)
		if err != nil {
			return err
		}
		defer c.release()
		b := browser{computer: c, cmd: cmd, print: p, asJSON: o.output.JSON()}
		if len(args) == 0 {
			return list(b)
		}
		return show(b, args)
	}
	return cmd
}

func (b browser) ask(method mcp.MCPMethod, params rawjson.Object) (rawjson.Object, error) {
	line := showProgress(b.print.remarks)
	defer line.stop()
	result, err := b.router.Ask(b.cmd.Context(), b.request, method, params)
	refusal, refused := errors.AsType[*jsonrpc.Error](err)
	switch {
	case errors.Is(b.cmd.Context().Err(), context.Canceled):
		return nil, errors.New("interrupted")
	case refused && refusal.Code == mcp.INVALID_PARAMS:
		return nil, Usagef("%s", refusal.Message)
	case refused:
		return nil, errors.New(refusal.Message)
	case err != nil:
		return nil, blameCaller(err)
	case result.Text("resultType") == string(router.InputRequired):
		return nil, errors.New("the server stopped to ask something, which only an MCP client can answer")
	}
	return result, nil
}

// all returns the items on all pages of a list, and remarks on the servers that did not answer.
func (b browser) all(kind *router.Kind) ([]json.RawMessage, error) {
	items, params := []json.RawMessage{}, rawjson.Object{}
	for range maxPages {
		page, err := b.ask(kind.List, params)
		if err != nil {
			return nil, err
		}
		for item := range rawjson.Items(page.Get(kind.Member)) {
			items = append(items, item)
		}
		for cause := range rawjson.Items(rawjson.ParseObject(page.Get("_meta")).Get(mcpdoor.MissingMeta)) {
			b.print.remarks.printf("saucer: %s: %s\n", kind.List, rawjson.View(cause).Str)
		}
		if page.Text("nextCursor") == "" {
			return items, nil
		}
		params = params.With("cursor", page.Get("nextCursor"))
	}
	return nil, fmt.Errorf("%s has not ended after %d pages: narrow the entry that lists so much", kind.List, maxPages)
}

// printJSON prints an object on one line.
func (b browser) printJSON(object rawjson.Object) error {
	return b.print.out.print(string(rawjson.OneLine(object.JSON())) + "\n")
}
