package main

import (
	"context"
	"fmt"
)

// startBound is how many starts of a small program "saucer exec" may take.
const startBound = 10

// starting runs a program to its end.
func (l *lab) starting(ctx context.Context, name string, words ...string) *runner {
	return &runner{name: name, run: func() error {
		_, err := l.output(ctx, nil, words...)
		return err
	}}
}

func (l *lab) smallProgram(ctx context.Context) *runner { return l.starting(ctx, "`uname`", "uname") }

// judgeStart sets a small call from a terminal beside the mere start of programs.
func (l *lab) judgeStart(ctx context.Context) error {
	calling := func(name, tool string, through door) *runner {
		return &runner{name: name, run: func() error { return echoing(tool, nil)(ctx, through, 16) }}
	}
	empty, err := l.build(ctx, "test/bench/standin/empty")
	if err != nil {
		return err
	}
	took, cpu, err := l.printStarts(
		l.smallProgram(ctx),
		l.starting(ctx, "a Go program that does nothing", empty),
		l.starting(ctx, "`saucer version`", l.saucer, "version"),
		calling("`saucer exec`", "echo", l.plain[cli]))
	if err != nil {
		return err
	}
	fmt.Printf("\n`saucer exec` in at most %d times the time of `uname`: %s. Of its CPU: %s\n",
		startBound, verdict(took <= startBound), verdict(cpu <= startBound))
	_, _, err = l.printStarts(
		l.smallKubectl(ctx),
		l.starting(ctx, "`kubectl saucer --version`", l.kubectl, "saucer", "--version"),
		calling("`kubectl saucer exec`, to a router's pod", "echo", l.plain[plugin]),
		calling("`kubectl saucer exec`, to a gate", "echo_bridge", l.pluginDoor(withoutRouter)))
	return err
}

// printStarts returns the ratios of the last runner to the first. The CPU time is the process's own, which depends
// less on the machine's load.
func (l *lab) printStarts(runners ...*runner) (overTime, overCPU float64, err error) {
	cpu := make([][]float64, len(runners))
	for i, r := range runners {
		run := r.run
		r.run = func() error {
			err := run()
			cpu[i] = append(cpu[i], l.lastCPU.Seconds())
			return err
		}
	}
	if err := race(runners, l.rounds, turn, 3*rowTime); err != nil {
		return 0, 0, err
	}
	head("", "Time", "Over "+runners[0].name, "CPU", "Over "+runners[0].name)
	for i, r := range runners {
		overTime, overCPU = ratio(r.times, runners[0].times), median(cpu[i])/median(cpu[0])
		row(r.name, cell("%.1f ms", 1e3*median(r.times)), cell("%.1f", overTime),
			cell("%.1f ms", 1e3*median(cpu[i])), cell("%.1f", overCPU))
	}
	return overTime, overCPU, nil
}
