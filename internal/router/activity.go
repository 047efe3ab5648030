package router

import (
	"cmp"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/saucer-mcp/saucer/internal/mcp/lease"
	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
	"github.com/saucer-mcp/saucer/internal/router/activity"
	"github.com/saucer-mcp/saucer/internal/router/policy"
)

// Activity returns the history of the router's commands.
func (r *Router) Activity() *activity.History { return &r.history }

// ViewerOf returns what a caller may see of that history, under the policy in force.
func (r *Router) ViewerOf(caller Caller) activity.Viewer {
	return activity.Viewer{Owner: caller.Owner(), All: r.RightsOf(caller).WatchAll}
}

func (r *Router) auditsFully(p *policy.Policy) bool {
	return r.opts.Contents || p != nil && p.FullAudit
}

// nameOf is what a person is called.
func (r *Router) nameOf(caller Caller) string { return cmp.Or(r.opts.ConsoleUser, caller.Name) }

func (request *Request) isPersons() bool {
	return request.Method == MethodTakeover || request.Method == MethodTakeoverStart || request.Method == MethodWatch
}

// peeks reports whether a command looks like a console's listing of the tools.
func (request *Request) peeks() bool {
	return request.ToolName == listToolsName && string(rawjson.ParseObject(request.Parameters).Get("peek")) == "true"
}

// show puts a command into the history.
func (r *Router) show(request *Request) {
	id, from := request.Computer, r.podOf(request.Caller)
	command := activity.Command{
		ID: request.ID, Started: time.Now(), Door: string(request.Caller.Door),
		Caller: r.nameOf(request.Caller), Subject: from.Subject, Pod: from.Pod, Asker: id.Owner, Owner: id.Owner,
		Agent: id.Agent, Root: id.Root, Process: id.Process, Place: activity.Place{Lease: id.Lease},
		Tool: request.ToolName, Takeover: request.Method == MethodTakeover,
	}
	command.Agent, command.Root = r.table.Load().namesOf(id)
	if request.Method != mcp.MethodToolsCall {
		command.Tool = string(request.Method)
	}
	if command.Takeover {
		command.Asker = request.Caller.Owner()
	}
	var recorded bool
	request.shown, recorded = r.history.Start(&command, id.Session)
	r.keepArguments(request, recorded)
}

// namesOf spells a computer's agent and root as the file does, where it has them. An unknown root is the default.
func (t *table) namesOf(id Computer) (agent, root string) {
	if known, ok := t.file.Agent(id.Agent); ok {
		if declared, ok := known.Root(id.Root); ok {
			return known.Name, declared.Name
		}
	}
	return id.Agent, id.Root
}

// placed tells the history where a command goes.
func (r *Router) placed(request *Request, to target) {
	if to.mount == nil {
		return
	}
	if request.shown.IsZero() {
		r.show(request) // The list_tools that it names is a server's own.
	}
	holder := r.holderAt(request.Computer, to.mount)
	place := activity.Place{Computer: holder.Computer, Server: to.Namespace, Device: to.device()}
	place.Lease, _ = lease.SplitName(holder.Name)
	r.keepArguments(request, request.shown.Place(place))
}

// holderAt returns the holder by which a person finds a computer's screen at an entry.
func (r *Router) holderAt(id Computer, m *mount) lease.Holder {
	holder := lease.Holder{Name: id.Lease}
	switch {
	case m.isLeased():
		holder, _ = r.holderOf(id, m.pool, m.resetsLease())
	case m.hasInstances() && m.Type == mcpfile.Local && m.device() != "":
		holder.Computer = id.label()
	}
	return holder
}

// device is the same for the entries of one machine. It is empty for a server with nothing for a person.
func (m *mount) device() string {
	if m.pool != nil {
		return m.pool.Pool
	}
	return m.shared.state().Identity.Watch.Device
}

// followPerson has the history told while an action waits for a person. Most cannot, and are spared the cost.
func (request *Request) followPerson(to target) {
	if to.pool != nil || request.Client.Progress != nil || to.shared.state().Identity.Watch.Pointer != "" {
		shown, secrets := request.shown, &to.secrets.Redactor
		request.Client.Waiting = func(why string) { shown.Wait(secrets.Text(why)) }
	}
}

// followQueue has the history told of a broker's reports. Those of the tool go to the call, which is made before.
func (request *Request) followQueue() (stop func()) {
	shown, progress := request.shown, request.Client.Progress
	request.Client.Progress = func(report Progress) {
		shown.Wait("waiting for a pod: " + report.Message)
		if progress != nil {
			progress(report)
		}
	}
	return func() { request.Client.Progress = progress }
}

func (r *Router) keepArguments(request *Request, recorded bool) {
	if request.contents != nil || request.isPersons() || !recorded && !r.auditsFully(r.Policy()) {
		return
	}
	name := ""
	if request.Method != mcp.MethodToolsCall {
		name = r.secrets.For("").Text(request.ToolName)
	}
	request.contents = activity.NewContents(name, r.table.Load().conceal(r.secrets, request.arguments()))
	request.shown.Keep(request.contents)
}

// showEnd tells the history what became of a command.
func (r *Router) showEnd(request *Request, outcome *Outcome) {
	if request.shown.IsZero() {
		return
	}
	r.keepArguments(request, request.shown.IsRecorded())
	if request.contents != nil {
		outcome.Result = outcome.whole()
		failure := r.secrets.For("").Text(outcome.Error)
		whole := request.contents.WithResult(outcome.Value, outcome.Members.Get("content"), failure)
		whole.Replay = replayOf(request, outcome)
		request.shown.Keep(whole)
	}
	request.shown.End(activity.Ending{
		Status: string(outcome.Status), Reason: string(outcome.Reason),
		Rule: request.clearance.rule, Approver: request.clearance.approver.Name,
	})
}
