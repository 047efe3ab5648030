package mobile

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/saucer-mcp/saucer/internal/servers/mobile/adb"
)

// commandTimeout is above the longest swipe, and the 10 s for which uiautomator waits for a still screen.
const commandTimeout = 45 * time.Second

// phone is the device, and what its callers have been told of it.
type phone struct {
	device *adb.Device
	// turn is held for the whole of a call, and guards the fields below.
	turn     *semaphore.Weighted
	controls listing
	apps     []string
	// owed are the arguments of ime that would have given the owner's keyboard back, had they not failed.
	owed [][]string
	// touched is set while a person's finger may be on the screen.
	touched bool
}

func (p *phone) takeTurn(ctx context.Context) error {
	if err := p.turn.Acquire(ctx, 1); err != nil {
		return fmt.Errorf("the device was busy with another call: %w", err)
	}
	return nil
}

// visit is one call's sole use of the device.
type visit struct {
	*phone
	shell adb.Shell
	// display, if set, is taken for the active one.
	display *display
}

func inTurn[Args, Result any](p *phone, tool func(visit, context.Context, Args) (Result, error)) func(context.Context, Args) (Result, error) {
	return func(ctx context.Context, args Args) (none Result, err error) {
		if err := p.takeTurn(ctx); err != nil {
			return none, err
		}
		defer p.turn.Release(1)
		shell, err := p.device.Shell(ctx)
		if err != nil {
			return none, err
		}
		v := visit{phone: p, shell: shell}
		// The device may have been away when a person handed it back.
		if err := v.cancelTouch(ctx); err != nil {
			return none, err
		}
		return tool(v, ctx, args)
	}
}

// script starts nothing for a cancelled call, but sees through what it has started: Android goes on
// with a gesture whose command has ended, and the next call would run into it.
func (v visit) script(ctx context.Context, script string) (adb.Output, error) {
	if err := ctx.Err(); err != nil {
		return adb.Output{}, err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), commandTimeout)
	defer cancel()
	return v.shell.Run(ctx, script)
}

// run returns the standard output of a program that succeeds.
func (v visit) run(ctx context.Context, program string, args ...string) (string, error) {
	output, err := v.script(ctx, adb.Command(program, args...))
	if err == nil && output.Status != 0 {
		err = fmt.Errorf("%s failed on the device with status %d: %s", program, output.Status, complaint(output))
	}
	return output.Stdout, err
}

// input sends events, after which the controls must be listed again.
func (v visit) input(ctx context.Context, args ...string) (string, error) {
	active, err := v.activeDisplay(ctx)
	if err != nil {
		return "", err
	}
	v.controls.current = false
	output, err := v.script(ctx, adb.Command("input", slices.Concat(active.option("-d"), args)...))
	if err != nil {
		return "", err
	}
	return output.Stdout, inputError(args[0], output)
}

func inputError(verb string, output adb.Output) error {
	// Before Android 12, input reports a mistake and exits 0.
	if output.Status != 0 || strings.HasPrefix(output.Stderr, "Error") {
		return fmt.Errorf("input %s failed on the device: %s", verb, complaint(output))
	}
	return nil
}

func complaint(output adb.Output) string {
	return fmt.Sprintf("%.500s", strings.TrimSpace(output.Stderr+"\n"+output.Stdout))
}
