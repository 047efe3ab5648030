package router

import (
	"errors"
	"strings"

	"github.com/saucer-mcp/saucer/internal/mcp/frame"
	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
	"github.com/saucer-mcp/saucer/internal/router/upstream"
	"github.com/saucer-mcp/saucer/internal/statedir"
)

// shellName is what Saucer's Linux server calls itself.
const shellName = "saucer-linux"

var errSharedJobs = errors.New("it is too old to keep each caller's jobs apart, so the command was not sent: " +
	"upgrade the server")

// digest stands for some texts at the computer's owner. Without an owner, it is that of the texts alone,
// as state directories have it.
func (id Computer) digest(texts ...string) string {
	if id.Owner == "" {
		return statedir.Digest(texts...)
	}
	return statedir.Digest(id.Owner, statedir.Digest(texts...))
}

// withOwner tells a tool that keeps things for each caller whose call this is. A client's own word, as that of
// a router in front of this one, only divides what is its caller's.
func withOwner(meta rawjson.Object, tool *upstream.Tool, owner string) rawjson.Object {
	claimed := meta.Get(frame.OwnerMeta)
	switch {
	case claimed == nil && (owner == "" || !tool.PerCaller):
		return meta
	case owner != "":
		owner = statedir.Digest(owner)
	}
	// A tool without the mark gets no client's word as it is either, since its server may be newer than its listing.
	if claimed != nil {
		owner += frame.OwnerPart + statedir.Digest(string(claimed))
	}
	return meta.With(frame.OwnerMeta, rawjson.String(owner))
}

// checkJobsApart keeps the policy's callers from the jobs of a Shell that would show them everybody's.
func checkJobsApart(request *Request, to target) error {
	if request.Computer.Owner == "" || to.tool == nil || to.tool.PerCaller || to.isLeased() || request.step.recovers() {
		return nil
	}
	if strings.HasPrefix(to.tool.Name, "job_") && to.conn.State().Identity.Name == shellName {
		return errSharedJobs
	}
	return nil
}
