package terminal

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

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
		if len(args) > 0 && args[0] == "" {
			return Usagef("the first argument is empty: leave it out to list the %s", cmd.Name())
		}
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

// failureError is the router's word that a request failed through no fault of its caller.
type failureError string

func (e failureError) Error() string { return string(e) }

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
		return nil, failureError(refusal.Message)
	case err != nil:
		return nil, blameCaller(err)
	case result.Text("resultType") == string(router.InputRequired):
		return nil, errors.New("the server stopped to ask something, which only an MCP client can answer")
	}
	return result, nil
}

// listing is what a computer's servers have listed, and why some of them have not.
type listing struct {
	items   map[*router.Kind][]json.RawMessage
	missing []string
}

func (l *listing) miss(cause string) {
	if !slices.Contains(l.missing, cause) {
		l.missing = append(l.missing, cause)
	}
}

// list prints the items of some kinds. As with tools, a server that does not answer is a remark, and a failure
// only where nothing is listed.
func (b browser) list(header []string, row func(json.RawMessage) []string, kinds ...*router.Kind) error {
	found := listing{items: map[*router.Kind][]json.RawMessage{}}
	rows, members := [][]string{header}, rawjson.Object{}
	for _, kind := range kinds {
		if err := b.collect(kind, &found); err != nil {
			return err
		}
		members = members.With(kind.Member, rawjson.List(found.items[kind]))
		for _, definition := range found.items[kind] {
			rows = append(rows, row(definition))
		}
	}
	var err error
	if b.asJSON {
		err = b.printJSON(members)
	} else {
		err = b.print.out.print(b.print.out.table(rows))
	}
	for _, cause := range found.missing {
		b.print.remarks.printf("saucer: %s\n", cause)
	}
	if err == nil && len(rows) == 1 && len(found.missing) > 0 {
		return ErrReported
	}
	return err
}

// collect adds all pages of a list to found.
func (b browser) collect(kind *router.Kind, found *listing) error {
	params := rawjson.Object{}
	for range maxPages {
		page, err := b.ask(kind.List, params)
		if causes, failed := errors.AsType[failureError](err); failed {
			// The router fails a page for which no server had an item and some had no answer.
			for cause := range strings.SplitSeq(string(causes), "\n") {
				found.miss(cause)
			}
			return nil
		}
		if err != nil {
			return err
		}
		found.items[kind] = slices.AppendSeq(found.items[kind], rawjson.Items(page.Get(kind.Member)))
		for cause := range rawjson.Items(rawjson.ParseObject(page.Get("_meta")).Get(mcpdoor.MissingMeta)) {
			found.miss(rawjson.View(cause).Str)
		}
		if page.Text("nextCursor") == "" {
			return nil
		}
		params = params.With("cursor", page.Get("nextCursor"))
	}
	return fmt.Errorf("%s has not ended after %d pages: narrow the entry that lists so much", kind.List, maxPages)
}

// printJSON prints an object on one line.
func (b browser) printJSON(object rawjson.Object) error {
	return b.print.out.print(string(rawjson.OneLine(object.JSON())) + "\n")
}
