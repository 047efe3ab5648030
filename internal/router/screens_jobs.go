package router

import (
	"context"
	"net/url"
	"strconv"

	"github.com/saucer-mcp/saucer/internal/mcp/client"
	"github.com/saucer-mcp/saucer/internal/mcp/watch"
	"github.com/saucer-mcp/saucer/internal/statedir"
)

// Jobs lists a Shell's jobs. owner, if set, is whose, as in the name of a lease. Without it, a caller who may watch
// every computer gets everybody's, and any other its own.
func (s *Screens) Jobs(ctx context.Context, caller Caller, asked Sight, owner string) (watch.JobList, error) {
	list, at, err := askOfJobs[watch.JobList](ctx, s, caller, asked, owner, url.Values{})
	if err != nil {
		return list, err
	}
	jobs := make([]watch.Job, len(list.Jobs))
	for i, job := range list.Jobs {
		job.Command = at.redact(job.Command)
		jobs[i] = job
	}
	return watch.JobList{Jobs: jobs}, nil
}

// JobOutput returns what one of those jobs has written from a cursor on, and waits a moment if that is nothing.
func (s *Screens) JobOutput(
	ctx context.Context, caller Caller, asked Sight, owner, job string, cursor int64,
) (watch.Output, error) {
	params := url.Values{"job": {job}, "cursor": {strconv.FormatInt(cursor, 10)}}
	output, at, err := askOfJobs[watch.Output](ctx, s, caller, asked, owner, params)
	if err != nil {
		return watch.Output{}, err
	}
	output.Output = at.redact(output.Output)
	return output, nil
}

// redact hides the credentials of all of a machine's entries, since any of them shows the jobs of its Shell.
func (s sight) redact(text string) string {
	for _, entry := range s.machine {
		text = entry.secrets.InFailure().Text(text)
	}
	return text
}

func askOfJobs[Answer any](
	ctx context.Context, s *Screens, caller Caller, asked Sight, owner string, params url.Values,
) (answer Answer, at sight, err error) {
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	if at, err = s.router.sightOf(ctx, caller, asked, watch.Jobs); err != nil {
		return answer, at, err
	}
	switch own := caller.Owner(); {
	case owner == "" && at.rights.WatchAll:
		params.Set("all", "true")
		at.foreign = at.foreign || !at.isLeased()
	case owner != "" && owner != own && !at.rights.WatchAll:
		return answer, at, forbiddenError("these jobs are another caller's: " + grantAdvice(caller, "watch"))
	case owner != "" && owner != own:
		params.Set("owner", statedir.Digest(owner))
		at.computer.Owner, at.foreign = owner, true
	case own != "":
		params.Set("owner", statedir.Digest(own))
	}
	err = s.look(ctx, caller, at, watch.Jobs, func(conn *client.Conn) (err error) {
		answer, err = client.ReadWatch[Answer](ctx, conn, client.WatchRequest{What: watch.Jobs, Params: params})
		return err
	})
	return answer, at, err
}
