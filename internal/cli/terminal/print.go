package terminal

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"

	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
	"github.com/saucer-mcp/saucer/internal/router"
)

// printer puts results on standard output, and all that is said about them on standard error.
type printer struct{ out, remarks screen }

func newPrinter(cmd *cobra.Command) printer {
	return printer{screenOf(cmd.OutOrStdout()), screenOf(cmd.ErrOrStderr())}
}

// Print prints text, without control characters if it goes to a terminal.
func Print(cmd *cobra.Command, text string) error { return screenOf(cmd.OutOrStdout()).print(text) }

// Remark writes text to standard error, as Print does to standard output.
func Remark(cmd *cobra.Command, text string) { screenOf(cmd.ErrOrStderr()).printf("%s", text) }

// PrintJSON prints a value on one line.
func PrintJSON[T any](cmd *cobra.Command, value T) error {
	line, err := jsonLine(value)
	if err != nil {
		return err
	}
	return Print(cmd, line)
}

func jsonLine[T any](value T) (string, error) {
	var line strings.Builder
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return line.String(), err
}

// results returns ErrReported if a command failed.
func (p printer) results(commands []router.Command, results []router.Result, asJSON bool) error {
	var failed, lost error
	if asJSON {
		lost = p.out.print(fmt.Sprintf("{\"results\":%s}\n", rawjson.OneLine(router.AppendResults(nil, results))))
	}
	for i, result := range results {
		if result.Status != router.Success {
			failed = ErrReported
		}
		if asJSON {
			continue
		}
		if len(results) > 1 {
			p.remarks.printf("[%d/%d] %s: %s\n", i+1, len(results), oneLine(commands[i].ToolName), result.Status)
		}
		lost = errors.Join(lost, p.result(commands[i].ToolName, result))
	}
	if lost != nil {
		return fmt.Errorf("the call has ended, but its result was lost: %w", lost)
	}
	return failed
}

func (p printer) result(tool string, result router.Result) error {
	media := mediaSaver{tool: tool}
	if p.out.terminal {
		result.Value = media.replace(result.Value, 0)
	}
	var err error
	switch value := gjson.ParseBytes(result.Value); {
	case isShellResult(value, result.Status):
		// A shell command prints as if it had run here.
		err = p.out.print(value.Get("stdout").Str)
		result.Error = cmp.Or(value.Get("error").Str, "exit status "+value.Get("exit_code").Raw)
		if stderr := value.Get("stderr").Str; strings.TrimSpace(stderr) != result.Error {
			p.remarks.printf("%s", stderr)
		}
		if value.Get("truncated").Bool() {
			p.remarks.printf("saucer: the server cut this output short\n")
		}
	case value.Type == gjson.String:
		err = p.out.print(strings.TrimSuffix(value.Str, "\n") + "\n")
	case value.Type != gjson.Null:
		var indented bytes.Buffer
		if err = json.Indent(&indented, result.Value, "", "  "); err == nil {
			err = p.out.print(rawjson.ForPeople(indented.Bytes()) + "\n")
		}
	}
	if result.Status != router.Success {
		p.remarks.printf("saucer: %s\n", result.Error)
	}
	return errors.Join(media.err, err)
}

var shellKeys = []string{"success", "error", "exit_code", "stdout", "stderr", "truncated"}

// isShellResult is false where printing only the two streams would hide something: a further member,
// or an exit code that the status does not tell of.
func isShellResult(value gjson.Result, status router.Status) bool {
	if !value.IsObject() || value.Get("stdout").Type != gjson.String || !value.Get("exit_code").Exists() {
		return false
	}
	for key := range value.Map() {
		if !slices.Contains(shellKeys, key) {
			return false
		}
	}
	return status != router.Success || value.Get("exit_code").Raw == "0" && value.Get("error").Str == ""
}
