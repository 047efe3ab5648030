package linux

import (
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"github.com/mark3labs/mcp-go/server"

	"github.com/saucer-mcp/saucer/internal/mcp/watch"
	"github.com/saucer-mcp/saucer/internal/servers/linux/job"
	"github.com/saucer-mcp/saucer/internal/servers/toolkit"
)

const endsWithRouter = "The job ends with the router that this server runs in. " +
	"If `saucer exec` started that router, that is as soon as it returns: use `saucer router` to keep jobs."

// maxWait is below the 25 s for which a router or a gate drains by default, so that neither cuts a wait off.
const maxWait = 20 * time.Second

// jobTools are a Shell's tools for commands that outlive their call.
type jobTools struct {
	executor *executor
	jobs     *job.Set
	// lifetime is a note on when jobs end, where that may surprise.
	lifetime string
}

func addJobTools(life context.Context, s *server.MCPServer, e *executor, inRouter bool) {
	t := jobTools{executor: e, jobs: job.NewSet(life)}
	if inRouter {
		t.lifetime = endsWithRouter
	}
	toolkit.Shows(s, watch.Offer{Device: rand.Text(), Jobs: true}, jobViewer{t.jobs})
	forJobs := func(tool toolkit.Tool) toolkit.Tool {
		tool.Ignore, tool.PerCaller = []string{toolkit.KeyArgument}, true
		return tool
	}
	toolkit.Add(s, forJobs(toolkit.Tool{
		Name: "job_start", Destructive: true, OpenWorld: true,
		Description: "Start a bash command line or script in the background, such as a server, a long build or " +
			"an interactive program, and return its job_id at once. It runs until it ends, job_stop ends it, " +
			"or this server stops. Read it with job_output, and answer it with job_input.",
	}), t.start)
	toolkit.Add(s, forJobs(toolkit.Tool{
		Name: "job_output", ReadOnly: true,
		Description: fmt.Sprintf("Read a job's standard output and error, up to %d KiB at a time. Pass the reply's "+
			"cursor to the next call. \"more\" counts the bytes that are left to read, also after the job has ended. "+
			"exit_code is null while the job runs. A job keeps its last %d MiB.", job.PageBytes>>10, job.LogBytes>>20),
	}), t.output)
	toolkit.Add(s, forJobs(toolkit.Tool{
		Name: "job_input", Destructive: true, OpenWorld: true,
		Description: "Send text to a job's standard input, or keys to its terminal. Read the answer with job_output.",
	}), t.input)
	toolkit.Add(s, forJobs(toolkit.Tool{
		Name: "job_stop", Destructive: true,
		Description: fmt.Sprintf("End a job and every process that it started: with SIGTERM, and after %s with "+
			"SIGKILL. Its output stays readable.", job.Grace),
	}), t.stop)
	toolkit.Add(s, forJobs(toolkit.Tool{
		Name: "job_list", ReadOnly: true,
		Description: "List the jobs that are running or have recently ended, oldest first.",
	}), t.list)
}

// jobStatus is in every reply about a job.
type jobStatus struct {
	Running  bool   `json:"running"`
	ExitCode *int   `json:"exit_code"`
	Note     string `json:"note,omitempty"`
}

func statusOf(state job.State) jobStatus {
	status := jobStatus{Running: state.Running}
	if !state.Running {
		status.ExitCode = &state.Exit.Code
	}
	switch {
	case state.Exit == nil:
	case state.Exit.OutOfMemory:
		status.Note = outOfMemory
	case state.Alive:
		status.Note = fmt.Sprintf("the command has exited with code %d; job_stop ends what it left in the background",
			state.Exit.Code)
	}
	return status
}

type jobStartArgs struct {
	Command  string `json:"command" jsonschema:"The command line, such as: python3 -m http.server. It needs no & at its end."`
	Cwd      string `json:"cwd" default:"." jsonschema:"The directory to run in, absolute or relative to the workspace."`
	Terminal bool   `json:"terminal" default:"false" jsonschema:"Give the job a terminal, for a REPL, a prompt, or a program that holds back its output from a pipe. The output is then plain text, and includes the echo of the input."`
}

type jobStarted struct {
	JobID string `json:"job_id"`
	Note  string `json:"note,omitempty"`
}

func (t jobTools) start(ctx context.Context, args jobStartArgs) (jobStarted, error) {
	e := t.executor
	command, err := e.prepare(ctx, commandArgs{Command: args.Command, Cwd: args.Cwd})
	if err != nil {
		return jobStarted{}, err
	}
	if args.Terminal {
		command.Terminal = true
		// Python's newer REPL draws its whole line again at each key.
		command.Env = append(command.Env, "TERM=xterm", "PYTHON_BASIC_REPL=1")
	}
	started, err := t.jobs.Start(toolkit.OwnerOf(ctx), args.Command, e.privacy.narrow(e.policy, command.Path), command)
	if err != nil {
		return jobStarted{}, err
	}
	return jobStarted{JobID: started.ID, Note: t.lifetime}, nil
}

type jobOutputArgs struct {
	JobID  string  `json:"job_id" jsonschema:"The id that job_start returned."`
	Cursor int64   `json:"cursor" default:"0" jsonschema:"Where to read from: the cursor of the last reply, 0 for the start, or a negative number for that many bytes before the end."`
	Wait   float64 `json:"wait" default:"0" minimum:"0" jsonschema:"Seconds to wait if there is no output after the cursor yet. More than 20 counts as 20. New output, or the job's end, ends the wait."`
}

type jobOutput struct {
	Output string `json:"output"`
	Cursor int64  `json:"cursor"`
	jobStatus
	More    int64 `json:"more,omitempty"`
	Dropped int64 `json:"dropped,omitempty"`
}

func (t jobTools) output(ctx context.Context, args jobOutputArgs) (jobOutput, error) {
	found, err := t.jobs.Find(toolkit.OwnerOf(ctx), args.JobID)
	if err != nil {
		return jobOutput{}, err
	}
	ctx, stop := toolkit.UntilDrain(ctx)
	defer stop()
	ctx, cancel := context.WithTimeout(ctx, min(duration(args.Wait), maxWait))
	defer cancel()
	page, err := found.Read(ctx, args.Cursor)
	if err != nil {
		return jobOutput{}, err
	}
	return jobOutput{
		Output: textOf(page), Cursor: page.Next, jobStatus: statusOf(page.State), More: page.More, Dropped: page.Dropped,
	}, nil
}

func textOf(page job.Page) string {
	if page.Dropped > 0 {
		return droppedLine(page.Dropped) + page.Text
	}
	return page.Text
}

type jobInputArgs struct {
	JobID string `json:"job_id" jsonschema:"The id that job_start returned."`
	Text  string `json:"text" jsonschema:"The text, sent as it is: end a line with \\n. \\u0003 alone is Ctrl-C. \\u0004 at the end is end-of-file; on a terminal it must start a line."`
}

func (t jobTools) input(ctx context.Context, args jobInputArgs) (jobStatus, error) {
	found, err := t.jobs.Find(toolkit.OwnerOf(ctx), args.JobID)
	if err != nil {
		return jobStatus{}, err
	}
	err = found.Send(args.Text)
	return statusOf(found.State()), err
}

type jobStopArgs struct {
	JobID string `json:"job_id" jsonschema:"The id that job_start returned."`
}

func (t jobTools) stop(ctx context.Context, args jobStopArgs) (jobStatus, error) {
	found, err := t.jobs.Find(toolkit.OwnerOf(ctx), args.JobID)
	if err != nil {
		return jobStatus{}, err
	}
	err = found.Stop()
	return statusOf(found.State()), err
}

type listedJob struct {
	JobID    string `json:"job_id"`
	Command  string `json:"command"`
	Terminal bool   `json:"terminal"`
	Started  string `json:"started"`
	jobStatus
}

type jobList struct {
	Jobs []listedJob `json:"jobs"`
	// Busy is true while any of them has a process left, which is when stopping the server would end one.
	Busy bool `json:"busy"`
}

func (t jobTools) list(ctx context.Context, _ struct{}) (jobList, error) {
	list := jobList{Jobs: []listedJob{}}
	for _, j := range t.jobs.List(toolkit.OwnerOf(ctx)) {
		state := j.State()
		list.Busy = list.Busy || state.Alive
		list.Jobs = append(list.Jobs, listedJob{
			JobID: j.ID, Command: j.Line, Terminal: j.Terminal,
			Started: j.Started.UTC().Format(time.RFC3339), jobStatus: statusOf(state),
		})
	}
	return list, nil
}
