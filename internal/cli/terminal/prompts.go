package terminal

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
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
	// A prompt that is not listed is left to the router, which knows why.
	found := listing{items: map[*router.Kind][]json.RawMessage{}}
	if err := b.collect(router.Prompts, &found); err != nil {
		return err
	}
	if definition := promptNamed(args[0], found.items[router.Prompts]); definition != nil {
		if err := checkPromptArguments(definition, arguments); err != nil {
			return err
		}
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

// promptNamed finds a prompt by its listed name, or by its server's own where only one has that.
func promptNamed(name string, definitions []json.RawMessage) json.RawMessage {
	var namesakes []json.RawMessage
	for _, definition := range definitions {
		listed := rawjson.View(definition).Get("name").Str
		if listed == name {
			return definition
		}
		if _, own, _ := strings.Cut(listed, "."); own == name {
			namesakes = append(namesakes, definition)
		}
	}
	if len(namesakes) != 1 {
		return nil
	}
	return namesakes[0]
}

func checkPromptArguments(definition json.RawMessage, given rawjson.Object) error {
	var names, missing []string
	for _, argument := range rawjson.View(definition).Get("arguments").Array() {
		name := argument.Get("name").Str
		names = append(names, name)
		if argument.Get("required").Bool() && given.Get(name) == nil {
			missing = append(missing, name)
		}
	}
	for _, member := range given {
		if !slices.Contains(names, member.Key) {
			takes := "; the prompt takes " + cmp.Or(strings.Join(names, ", "), "none")
			return Usagef("unknown argument %.100q%s", member.Key, cmp.Or(didYouMean(member.Key, names), takes))
		}
	}
	if len(missing) > 0 {
		return Usagef("%s is required: add %s=VALUE", missing[0], missing[0])
	}
	return nil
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
