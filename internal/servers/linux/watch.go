package linux

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"github.com/saucer-mcp/saucer/internal/listener/problem"
	"github.com/saucer-mcp/saucer/internal/mcp/watch"
	"github.com/saucer-mcp/saucer/internal/servers/linux/job"
	"github.com/saucer-mcp/saucer/internal/servers/toolkit"
)

// jobViewer shows a Shell's jobs to a person. A job does not know of its readers, so an agent notices nothing.
type jobViewer struct{ jobs *job.Set }

func (v jobViewer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if watch.What(r.Header.Get(watch.Header)) != watch.Jobs || r.Method != http.MethodGet {
		toolkit.RefuseWatch(w, r)
		return
	}
	params := watch.ParamsOf(r)
	jobs := v.jobs.List(toolkit.OwnerNamed(params.Get("owner")))
	if params.Has("all") {
		jobs = v.jobs.All()
	}
	id := params.Get("job")
	if id == "" {
		showJobs(w, jobs)
		return
	}
	found := slices.IndexFunc(jobs, func(j *job.Job) bool { return j.ID == id })
	if found < 0 {
		problem.Write(w, http.StatusNotFound, fmt.Sprintf("the job %.40q is not among those kept: list the jobs again", id))
		return
	}
	cursor, err := strconv.ParseInt(cmp.Or(params.Get("cursor"), "0"), 10, 64)
	if err != nil {
		problem.Write(w, http.StatusBadRequest, "the cursor is no whole number: pass that of the last answer, or 0")
		return
	}
	showOutput(r.Context(), w, jobs[found], cursor)
}

func showJobs(w http.ResponseWriter, jobs []*job.Job) {
	list := watch.JobList{Jobs: []watch.Job{}}
	for _, j := range jobs {
		status := statusOf(j.State())
		list.Jobs = append(list.Jobs, watch.Job{
			ID: j.ID, Command: j.Line, Started: j.Started.UTC(), Running: status.Running, ExitCode: status.ExitCode,
		})
	}
	toolkit.Answer(w, list)
}

func showOutput(ctx context.Context, w http.ResponseWriter, j *job.Job, cursor int64) {
	ctx, cancel := context.WithTimeout(ctx, watch.Wait)
	defer cancel()
	page, err := j.Read(ctx, cursor)
	if err != nil {
		problem.Write(w, http.StatusBadRequest, err.Error())
		return
	}
	status := statusOf(page.State)
	toolkit.Answer(w, watch.Output{
		Output: textOf(page), Cursor: page.Next, More: page.More, Running: status.Running, ExitCode: status.ExitCode,
	})
}
