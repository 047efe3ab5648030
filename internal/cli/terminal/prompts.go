package terminal

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/spf13/cobra"

	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
	"github.com/saucer-mcp/saucer/internal/router"
)

// NewPromptsCommand returns the command that lists and gets the prompts of the router that open reaches.
func NewPromptsCommand(open Open, _ string) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "prompts [PROMPT [KEY=VALUE...]]",
		Short: "List the prompts, or get one",
		Long:  "List the prompts of a computer, or get one with its arguments filled in.",
		Args:  cobra.ArbitraryArgs,
	}
	return browsing(cmd, open, browser.listPrompts, browser.getPrompt)
}

func (b browser) listPrompts() error {
	return b.list([]string{"NAME", "ARGUMENTS", "DESCRIPTION"}, promptRow, router.Prompts)
}

func promptRow(definition json.RawMessage) []string {
	prompt := rawjson.View(definition)
	var arguments []string
	for _, argument := range prompt.Get("arguments").Array() {
		name := argument.Get("name").Str
		if !argument.Get("required").Bool() {
			name = "[" + name + "]"
		}
		arguments = append(arguments, name)
	}
	return []string{prompt.Get("name").Str, strings.Join(arguments, " "), summary(prompt.Get("description").Str)}
}

func (b browser) getPrompt(args []string) error {
	arguments := rawjson.Object{}
	for _, pair := range args[1:] {
		key, value, found := strings.Cut(pair, "=")
		switch {
		case !found || key == "":
			return Usagef("write a prompt's argument as KEY=VALUE, not as %.100q", pair)
		case arguments.Get(key) != nil:
			return Usagef("the argument %.100q is given twice: give it once", key)
		}
		arguments = arguments.With(key, rawjson.String(value))
	}
	params := rawjson.Object{{Key: "name", Value: rawjson.String(args[0])}, {Key: "arguments", Value: arguments.JSON()}}
	result, err := b.ask(mcp.MethodPromptsGet, params)
	if err != nil {
		return err
	}
	if b.asJSON {
		return b.printJSON(result.Only("description", "messages"))
	}
	var text strings.Builder
	media := &mediaSaver{tool: args[0]}
	for raw := range rawjson.Items(result.Get("messages")) {
		message := rawjson.ParseObject(raw)
		block := message.Get("content")
		if b.print.out.terminal {
			block = media.replace(block, 0)
		}
		fmt.Fprintf(&text, "%s: %s\n", message.Text("role"), strings.TrimSuffix(blockText(block), "\n"))
	}
	return cmp.Or(b.print.out.print(text.String()), media.err)
}

// blockText returns a block's text, or its JSON where it is of another type.
func blockText(block json.RawMessage) string {
	switch value := rawjson.View(block); {
	case rawjson.IsString(block):
		return value.Str
	case value.Get("type").Str == "text":
		return value.Get("text").Str
	}
	return string(rawjson.OneLine(block))
}
