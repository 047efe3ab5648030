package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/saucer-mcp/saucer/cmd/kubectl-saucer/internal/cluster"
	"github.com/saucer-mcp/saucer/cmd/kubectl-saucer/internal/importing"
	"github.com/saucer-mcp/saucer/internal/cli/terminal"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
)

// answerFlags are the repeatable flags, each of which answers a question before it is asked.
var answerFlags = []struct {
	flag          importing.Flag
	usage, prompt string
}{
	{importing.Address, "address of a phone, or of a computer's VNC server: `NAMESPACE=HOST[:PORT]`", "the device's address"},
	{importing.Image, "run a server from an image: `NAMESPACE=IMAGE`", "an image"},
	{importing.Entrypoint, "the program that the image of a docker run starts: `NAMESPACE=COMMAND`", "its command"},
	{importing.URL, "reach a server at a URL: `NAMESPACE=URL`", "a URL"},
	{importing.Set, "value of a variable that is no secret: `VARIABLE=VALUE`", "its value"},
	{importing.Skip, "leave out the server of this `NAMESPACE`", `"skip"`},
}

func newImportCommand(flags *cluster.Flags) *cobra.Command {
	var name string
	cmd := &cobra.Command{
		Use:   "import FILE",
		Short: "Print the resources that route as an mcp.yaml or an mcpServers file does",
		Long: `Print the resources that route as an mcp.yaml does, or an MCP client's list of servers. No cluster is needed.

Secrets become references, and standard error has the commands that create them. What the file does
not say is asked for on a terminal, and is otherwise given by flags.`,
		Example: "  kubectl saucer import mcp.yaml --name lab --image Files=ghcr.io/team/files:v1 > lab.yaml",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			stem := strings.TrimSuffix(filepath.Base(args[0]), filepath.Ext(args[0]))
			opts := importing.Options{Name: cmp.Or(name, importing.ProfileName(stem)), Namespace: flags.Namespace()}
			for _, label := range []string{opts.Name, cmp.Or(opts.Namespace, opts.Name)} {
				if len(validation.IsDNS1123Label(label)) > 0 {
					return terminal.Usagef(`%q is no valid name: use up to 63 lower-case letters, digits and "-"`, label)
				}
			}
			var err error
			if opts.Answers, err = answersOf(cmd); err != nil {
				return err
			}
			return runImport(cmd, args[0], opts)
		},
	}
	cmd.Flags().StringVar(&name, "name", "", "`name` of the profile, which also opens its servers' names (default: the file's)")
	for _, f := range answerFlags {
		cmd.Flags().StringArray(string(f.flag), nil, f.usage+" (repeatable)")
	}
	return cmd
}

func answersOf(cmd *cobra.Command) (importing.Answers, error) {
	answers := importing.Answers{}
	for _, f := range answerFlags {
		texts, _ := cmd.Flags().GetStringArray(string(f.flag))
		for _, text := range texts {
			subject, value, paired := text, "", true
			if f.flag != importing.Skip {
				subject, value, paired = strings.Cut(text, "=")
				paired = paired && (value != "" || f.flag == importing.Set)
			}
			answer := importing.Answer{Flag: f.flag, Subject: subject}
			if !paired || subject == "" || strings.Contains(subject, "://") {
				return nil, terminal.Usagef("--%s is malformed; it is to %s", f.flag, strings.ReplaceAll(f.usage, "`", ""))
			}
			if before, twice := answers[answer]; twice && before != value {
				return nil, terminal.Usagef("--%s %s has two values: give only one", f.flag, subject)
			}
			answers[answer] = value
		}
	}
	return answers, nil
}

func runImport(cmd *cobra.Command, path string, opts importing.Options) error {
	data, err := mcpfile.Read(path)
	if err != nil {
		return terminal.Usage(err)
	}
	// Standard output is usually a file, and nobody can answer a question that goes to one.
	onTerminal := term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stderr.Fd()))
	typed := bufio.NewScanner(cmd.InOrStdin())
	for {
		result, err := importing.Convert(path, data, opts)
		switch {
		case err != nil:
			return err
		case len(result.Faults)+len(result.Questions) == 0:
			return printImport(cmd, result)
		case len(result.Faults) > 0 || !onTerminal:
			return unfinished(result)
		}
		// One at a time, since an answer can settle other questions.
		if err := ask(cmd, typed, result.Questions[0], opts.Answers); err != nil {
			return errors.Join(err, unfinished(result))
		}
	}
}

func unfinished(result *importing.Result) error {
	lines := slices.Clone(result.Faults)
	for _, q := range result.Questions {
		lines = append(lines, q.Why+"\n    add "+q.Usage())
	}
	return terminal.Usagef("cannot import yet:\n  %s", strings.Join(lines, "\n  "))
}

func ask(cmd *cobra.Command, typed *bufio.Scanner, q importing.Question, answers importing.Answers) error {
	var choices []string
	for _, f := range answerFlags {
		if slices.Contains(q.Flags, f.flag) {
			choices = append(choices, f.prompt)
		}
	}
	terminal.Remark(cmd, q.Why+".\n")
	for {
		terminal.Remark(cmd, "Type "+strings.Join(choices, " or ")+": ")
		text, err := readLine(cmd.Context(), typed)
		if err != nil {
			terminal.Remark(cmd, "\n")
			return err
		}
		flag := importing.Image
		switch {
		case slices.Contains(q.Flags, importing.Set):
			flag = importing.Set
		case strings.EqualFold(text, "skip"):
			flag = importing.Skip
		case strings.Contains(text, "://"):
			flag = importing.URL
		case slices.Contains(q.Flags, importing.Address):
			flag = importing.Address
		}
		if text != "" && slices.Contains(q.Flags, flag) {
			answers[importing.Answer{Flag: flag, Subject: q.Subject}] = text
			// Any other answer holds for all of a server's names, or else parts them.
			for _, alias := range q.Aliases {
				if flag == importing.Skip {
					answers[importing.Answer{Flag: flag, Subject: alias}] = text
				}
			}
			return nil
		}
	}
}

// readLine leaves its read behind when ctx ends, since nothing can interrupt one.
func readLine(ctx context.Context, typed *bufio.Scanner) (string, error) {
	scanned := make(chan bool, 1)
	go func() { scanned <- typed.Scan() }()
	select {
	case <-ctx.Done():
	case ok := <-scanned:
		if ok {
			return strings.TrimSpace(typed.Text()), nil
		}
	}
	return "", errors.New("no answer was given")
}

func printImport(cmd *cobra.Command, result *importing.Result) error {
	manifests, err := result.Manifests()
	if err != nil {
		return err
	}
	if err := terminal.Print(cmd, manifests); err != nil {
		return err
	}
	for _, note := range result.Notes {
		terminal.Remark(cmd, fmt.Sprintf("saucer: %s\n", note))
	}
	if len(result.Secrets) > 0 {
		terminal.Remark(cmd, "saucer: the resources refer to Secrets, which these commands create:\n")
	}
	for _, secret := range result.Secrets {
		terminal.Remark(cmd, "\n"+secret.Command())
	}
	return nil
}
