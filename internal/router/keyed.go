package router

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strconv"

	"github.com/saucer-mcp/saucer/internal/mcp/budget"
	"github.com/saucer-mcp/saucer/internal/mcp/client"
	"github.com/saucer-mcp/saucer/internal/mcp/jsonrpc"
	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
	"github.com/saucer-mcp/saucer/internal/router/upstream"
)

// ErrSuspended is the cause with which a keyed batch's context ends to leave the batch to the next router.
// A command that is at a gate goes on running there.
var ErrSuspended = client.ErrLeft

var errWithheld = errors.New("the router restarted before this command, whose arguments it had not stored, " +
	"since they hold one of its credentials; the command was not sent")

// Journal is where a keyed batch puts down how far it has come. It is called from one goroutine.
type Journal interface {
	// Begin is called once a new batch has a computer, before its first command. An error refuses the batch.
	Begin() error
	// Depart returns when a later router would know of this, and no longer of an earlier Departure of the
	// same command.
	Depart(Departure)
	// Keep takes the next command's result as one line of JSON, in pieces that it must not retain.
	// It fails only for a large result, and has then kept nothing.
	Keep(status Status, pieces ...[]byte) error
}

// Departure is a command that has left for a server. Its JSON holds no credential.
type Departure struct {
	client.Attempt
	// Place finds the entry again. Its address may have changed, and the gate's name says whether that matters.
	Place       string `json:"place"`
	Tool        string `json:"tool"`
	WrapsResult bool   `json:"wraps_result,omitempty"`
	// Stateful says that the command went to an instance which keeps state for its computer.
	Stateful bool `json:"stateful,omitempty"`
}

// Keyed is a batch that runs once, whatever becomes of its caller and its router.
type Keyed struct {
	Batch
	Journal Journal
	// Seed is the same for this batch at every replica, and for no other batch. Gates know its actions by that.
	Seed string
	// Doubted says that another router may have had the batch. This one then starts none of its actions,
	// since no gate can know what the other has run at another replica or pod.
	Doubted bool

	// Resumed is true for a batch that an earlier router began. Done has the status of each result that it
	// kept, and Last is the latest Departure of the command after those, if there was one.
	Resumed bool
	Done    []Status
	Last    *Departure
	// Withheld are the indexes of the commands that Storable has changed.
	Withheld []int

	// borrowed is true once a command has turned out to have run on another router's reset instance.
	borrowed bool
}

// Storable returns a batch's commands as they may go to disk, and the indexes of those that lost their
// arguments for holding a credential.
func (r *Router) Storable(commands []Command) (stored []Command, withheld []int) {
	stored = slices.Clone(commands)
	for i, command := range stored {
		stored[i].Outline = nil // It has parts of all the commands.
		if !bytes.Equal(r.secrets.For("").JSON(command.Parameters), command.Parameters) {
			stored[i].Parameters = nil
			withheld = append(withheld, i)
		}
	}
	return stored, withheld
}

// Reveals reports whether a text holds one of the file's credentials.
func (r *Router) Reveals(text string) bool { return r.secrets.For("").Text(text) != text }

// ExecuteKeyed runs what is left of a keyed batch. ctx carries a claim. It returns ErrSuspended if there is
// still something left. Any other error refuses a new batch, of which nothing has run.
func (r *Router) ExecuteKeyed(ctx context.Context, batch Keyed) error {
	if batch.Doubted {
		// A command that fails here may have succeeded there, and "skipped" would say that the next has not run.
		batch.EarlyExit = false
	}
	if batch.Resumed {
		return r.runFrom(ctx, batch.Batch, &batch, newReplyRoom(MaxSpooledBytes), journaledResults{batch.Journal})
	}
	done, err := r.hold(ctx, batch.Batch)
	if err != nil {
		return err
	}
	defer done()
	if err := batch.Journal.Begin(); err != nil {
		r.Refuse(batch.Batch, NotSent, err)
		return err
	}
	return r.runFrom(ctx, batch.Batch, &batch, newReplyRoom(MaxSpooledBytes), journaledResults{batch.Journal})
}

// journaledResults keeps results in a Journal.
type journaledResults struct{ journal Journal }

func (j journaledResults) keep(r Result, _ bool) error {
	rawjson.OneLine(r.Value)
	return j.journal.Keep(r.Status, r.appendHead(nil), r.valueOrNull(), r.appendTail(nil))
}

// step is one command of a keyed batch.
type step struct {
	batch *Keyed
	once  client.Once
	// earlier is set until the fate of an earlier router's attempt is known.
	earlier  *Departure
	withheld bool
}

func (k *Keyed) step(i int) *step {
	if k == nil {
		return nil
	}
	s := &step{batch: k, withheld: k.Resumed && slices.Contains(k.Withheld, i)}
	s.once = client.Once{Key: k.Seed + "-" + strconv.Itoa(i), Doubted: k.Doubted}
	if k.Last != nil && i == len(k.Done) {
		s.once.Last = k.Last.Attempt
		if !k.Last.Unsent {
			s.earlier = k.Last
		}
	}
	return s
}

// bound returns the step's action, whose attempts go into the journal.
func (s *step) bound(departure Departure) *client.Once {
	s.once.Note = func(attempt client.Attempt) {
		departure.Attempt = attempt
		s.batch.Journal.Depart(departure)
	}
	return &s.once
}

// action is bound for a command that is about to be sent. It is nil outside a keyed batch.
func (s *step) action(to target) *client.Once {
	if s == nil {
		return nil
	}
	if to.keepsSessionState() && s.batch.borrowed {
		s.once.Doubted = true // This router's instance lacks what the earlier commands have built up.
	}
	return s.bound(Departure{
		Place:       to.place,
		Tool:        to.tool.Name,
		WrapsResult: to.tool.WrapsResult,
		Stateful:    to.keepsSessionState() && to.shared.state().Identity.StateScope != "none",
	})
}

// doubted reports whether another router may have run the command.
func (s *step) doubted() bool { return s != nil && s.once.Doubted }

// recovers reports whether an earlier router has sent the command, which this one only asks about.
func (s *step) recovers() bool { return s != nil && s.earlier != nil }

// settle follows the keeping of the step's result.
func (s *step) settle(to target) {
	if s == nil {
		return
	}
	s.once.Settle()
	if s.once.Repeated && !s.recovers() && to.mount != nil && to.keepsSessionState() {
		s.batch.borrowed = true
	}
}

// suspends reports whether an outcome is only that of the router's shutdown, and so is not the command's last word.
func (s *step) suspends(ctx context.Context, outcome *Outcome) bool {
	cutShort := outcome.Reason == NotSent || outcome.Reason == UnknownOutcome || outcome.Reason == Ended
	return s != nil && cutShort && errors.Is(context.Cause(ctx), ErrSuspended)
}

// recoverEarlier finds out what became of a command that an earlier router sent. With upstream.ErrNotRun,
// the command is still to be sent.
func (r *Router) recoverEarlier(ctx context.Context, request *Request) (target, json.RawMessage, error) {
	left := request.step.earlier
	to, err := r.entryOf(request.Computer, left)
	if err != nil {
		return to, nil, err
	}
	budget.From(ctx).Settle()
	call := upstream.Call{
		Method:         request.Method,
		Timeout:        to.Timeout,
		ConnectTimeout: to.ConnectTimeout,
		Once:           request.step.bound(*left),
		Client:         to.secrets.shield(request.Client),
	}
	reply, err := r.onServer(ctx, request, to, func(ctx context.Context, conn *upstream.Server) (json.RawMessage, error) {
		return conn.Recover(ctx, call)
	})
	if errors.Is(err, upstream.ErrNotRun) {
		request.step.earlier = nil
		return to, nil, err
	}
	if _, answered := errors.AsType[*jsonrpc.Error](err); err != nil && !answered && !upstream.Left(err) {
		err = upstream.ErrInterrupted // What keeps this router from asking says nothing of what the earlier one sent.
	}
	if left.Stateful {
		// The instance was the earlier router's, and the computer's next command is told so.
		r.ledger.add([]ledgerKey{ledgerKeyOf(request.Computer, to.mount)}, request.Computer.Session)
	}
	return to, to.secrets.Reply(r.withoutDenied(request, to, reply)), err
}

func (r *Router) entryOf(id Computer, left *Departure) (target, error) {
	root, err := r.table.Load().resolve(id)
	if err != nil {
		return target{}, upstream.ErrInterrupted
	}
	m := root.places[left.Place]
	if m == nil {
		return target{}, upstream.ErrInterrupted
	}
	conn := r.connection(m.shared)
	if conn == nil {
		return target{}, upstream.ErrInterrupted // The entry has just left the file.
	}
	tool := &upstream.Tool{Name: left.Tool, WrapsResult: left.WrapsResult}
	return target{attached: attached{mount: m, conn: conn}, tool: tool}, nil
}
