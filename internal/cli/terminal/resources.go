package terminal

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/spf13/cobra"

	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
	"github.com/saucer-mcp/saucer/internal/router"
)

// NewResourcesCommand returns the command that lists and reads the resources of the router that open reaches.
func NewResourcesCommand(open Open, _ string) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "resources [URI]",
		Short: "List the resources and their templates, or read one",
		Long: `List the resources of a computer and their templates, or read one.

Into a pipe or a file, a resource's bytes go as they are. On a terminal, one that is no text is saved
in the working directory.`,
		Args: cobra.MaximumNArgs(1),
	}
	return browsing(cmd, open, browser.listResources, browser.read)
}

func (b browser) listResources() error {
	return b.list([]string{"URI", "NAME", "TYPE", "DESCRIPTION"}, resourceRow, router.Resources, router.Templates)
}

func resourceRow(definition json.RawMessage) []string {
	r := rawjson.ParseObject(definition)
	uri := cmp.Or(r.Text("uri"), r.Text("uriTemplate"))
	return []string{uri, r.Text("name"), r.Text("mimeType"), summary(r.Text("description"))}
}

func (b browser) read(args []string) error {
	result, err := b.ask(mcp.MethodResourcesRead, rawjson.Object{{Key: "uri", Value: rawjson.String(args[0])}})
	if err != nil {
		return err
	}
	if b.asJSON {
		return b.printJSON(result.Only("contents"))
	}
	all := slices.Collect(rawjson.Items(result.Get("contents")))
	media := &mediaSaver{tool: "resource"}
	for i, contents := range all {
		if len(all) > 1 {
			b.print.remarks.printf("[%d/%d] %s\n", i+1, len(all), oneLine(rawjson.ParseObject(contents).Text("uri")))
		}
		if err := b.print.contents(contents, media); err != nil {
			return err
		}
	}
	return media.err
}

func (p printer) contents(raw json.RawMessage, media *mediaSaver) error {
	contents := rawjson.ParseObject(raw)
	if !rawjson.IsString(contents.Get("blob")) {
		text := contents.Text("text")
		if p.out.terminal {
			text = strings.TrimSuffix(text, "\n") + "\n"
		}
		return p.out.print(text)
	}
	data, err := decodeBase64(contents.Text("blob"))
	switch {
	case err != nil:
		return fmt.Errorf("the server's blob is not base64, so see it with -o json: %w", err)
	case p.out.terminal:
		return p.out.print(media.save(cmp.Or(contents.Text("mimeType"), "data"), data) + "\n")
	}
	_, err = p.out.w.Write(data)
	return err
}

func decodeBase64(text string) ([]byte, error) {
	return base64.RawStdEncoding.DecodeString(strings.TrimRight(text, "=\r\n"))
}
