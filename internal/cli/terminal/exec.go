package terminal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/signal"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/saucer-mcp/saucer/internal/door/httpdoor"
	"github.com/saucer-mcp/saucer/internal/router"
)

type execOptions struct {
	options
	file        string
	noEarlyExit bool
}

// NewExecCommand returns the command that runs a tool, or a batch, on the router that open reaches.
// namespaceFlag names the flag for a command's namespace, which under kubectl cannot be --namespace.
func NewExecCommand(open Open, namespaceFlag string) *cobra.Command {
	o := &execOptions{options: options{open: open}}
	cmd := &cobra.Command{
		Use:   "exec {TOOL [key=value]... | -f FILE}",
		Short: "Run a tool, or a batch of commands",
		Long: `Run a tool, or a batch of commands.

Each value gets the type that the tool's schema asks for. key:=JSON passes JSON as it is.`,
		RunE:              o.run,
		ValidArgsFunction: o.completeCall,
	}
	o.add(cmd, namespaceFlag)
	cmd.Flags().StringVarP(&o.file, "file", "f", "", "run the batch in this JSON `file`; - is standard input")
	cmd.Flags().BoolVar(&o.noEarlyExit, "no-early-exit", false, "go on with a batch after a command has failed")
	_ = cmd.MarkFlagFilename("file", "json")
	return cmd
}

func (o *execOptions) run(cmd *cobra.Command, args []string) error {
	request, err := o.batch(cmd, args)
	if err != nil {
		return err
	}
	c, err := o.computer(cmd.Context(), request, screenOf(cmd.ErrOrStderr()))
	if err != nil {
		return err
	}
	defer c.release()

	ctx, stop := untilHangUp(cmd.Context())
	line := showProgress(screenOf(cmd.ErrOrStderr()))
	results, err := o.execute(ctx, c, args, line)
	stop()
	line.stop()
	if err != nil {
		return err
	}
	return newPrinter(cmd).results(c.request.Commands, results, o.output.JSON())
}

// untilHangUp ends when the terminal is closed, except under nohup. Just dying would leave the batch running.
func untilHangUp(ctx context.Context) (context.Context, context.CancelFunc) {
	if signal.Ignored(syscall.SIGHUP) {
		return context.WithCancel(ctx)
	}
	return signal.NotifyContext(ctx, syscall.SIGHUP)
}

// batch returns the request as far as it is known without the router. Flags win over the file.
func (o *execOptions) batch(cmd *cobra.Command, args []string) (httpdoor.Request, error) {
	switch {
	case (o.file == "") == (len(args) == 0):
		return httpdoor.Request{}, Usagef("name either a tool, or a batch with -f; %q lists the tools", cmd.Parent().CommandPath()+" tools")
	case o.file == "":
		request := o.request()
		request.Commands = []router.Command{{ToolName: args[0], ToolType: o.category(), Namespace: o.namespace}}
		return request, nil
	}
	request, err := readBatch(cmd.Context(), o.file, cmd.InOrStdin())
	if err != nil {
		return request, Usage(err)
	}
	request.AgentName = cmp.Or(o.agent, request.AgentName)
	request.RootName = cmp.Or(o.root, request.RootName)
	request.ProcessName = cmp.Or(o.process, request.ProcessName)
	if cmd.Flags().Changed("no-early-exit") {
		request.EarlyExit = new(!o.noEarlyExit)
	}
	for i, command := range request.Commands {
		request.Commands[i].ToolType = cmp.Or(command.ToolType, o.category())
		request.Commands[i].Namespace = cmp.Or(command.Namespace, o.namespace)
	}
	return request, nil
}

func (o *execOptions) execute(ctx context.Context, c *computer, args []string, line *progressLine) ([]router.Result, error) {
	request := c.request
	if len(args) > 0 && args[0] != "" {
		err := o.typeCall(ctx, c, &request.Commands[0], args[1:])
		if absent, ok := errors.AsType[absentError](err); ok {
			return []router.Result{{Status: router.Failure, Error: absent.Error()}}, nil
		} else if err != nil {
			return nil, err
		}
	}
	show := line.follow(request.Commands)
	var held atomic.Bool
	request.Progress = func(index int, report router.Progress) {
		held.Store(index == 0 && strings.HasPrefix(report.Message, router.AwaitingApproval))
		show(index, report)
	}
	results, err := c.router.Execute(ctx, request)
	if held.Load() && errors.Is(err, httpdoor.ErrCancelled) {
		return nil, errors.New("interrupted while it waited for approval: nothing has run, unless a yes came at that moment")
	}
	if err != nil && ctx.Err() != nil {
		return nil, fmt.Errorf("interrupted: %w", err)
	}
	return results, blameCaller(err)
}

// typeCall gives command its parameters. Without a schema they would be guesses, so an unlisted tool is not called.
func (o *execOptions) typeCall(ctx context.Context, c *computer, command *router.Command, pairs []string) error {
	tool, err := c.tool(ctx, &o.options, command.ToolName)
	if err != nil {
		return err
	}
	command.Parameters, err = readSignature(tool.InputSchema).arguments(pairs)
	return err
}
