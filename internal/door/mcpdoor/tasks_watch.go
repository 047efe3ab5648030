package mcpdoor

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/saucer-mcp/saucer/internal/idle"
	"github.com/saucer-mcp/saucer/internal/mcp/budget"
	"github.com/saucer-mcp/saucer/internal/mcp/jsonrpc"
	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
	"github.com/saucer-mcp/saucer/internal/mcp/server"
	"github.com/saucer-mcp/saucer/internal/mcp/tasks"
	"github.com/saucer-mcp/saucer/internal/router/upstream"
)

// Servers need not announce a task's changes, and a stream to one would keep it awake. So the router polls for a
// client that listens, and each notification has passed the pipeline.

const (
	// maxWatched bounds the tasks of one stream. Its acknowledgement says which those are.
	maxWatched = 64
	// retryPause follows a poll that failed, and may do better next time.
	retryPause = 5 * time.Second
)

// watchedTask is a task that a client listens for.
type watchedTask struct {
	id   string
	due  time.Time
	told [sha256.Size]byte
}

// taskListener adds the tasks to a stream's acknowledgement, and starts to watch them after it.
type taskListener struct {
	server.Client
	ids   []json.RawMessage
	start func()
}

func (l taskListener) Notify(method mcp.MCPMethod, params json.RawMessage) {
	if method == mcp.MethodNotificationSubscriptionsAcknowledged {
		members := rawjson.ParseObject(params)
		agreed := rawjson.ParseObject(members.Get("notifications")).With("taskIds", rawjson.List(l.ids))
		params = members.With("notifications", agreed.JSON()).JSON()
		defer l.start()
	}
	l.Client.Notify(method, params)
}

// listenForTasks makes a subscriptions/listen also about the tasks that it names, until stop is called.
func (s *service) listenForTasks(ctx context.Context, r *server.Request) (stop func(), err error) {
	listener := taskListener{Client: r.Client}
	var watched []*watchedTask
	for id := range rawjson.Items(rawjson.ParseObject(r.Params.Get("notifications")).Get("taskIds")) {
		if taskSupportOf(r) != upstream.TakesTasks {
			return nil, errNoExtension
		}
		if _, ours := s.ticketIn(rawjson.View(id).Str); ours && len(watched) < maxWatched {
			listener.ids = append(listener.ids, id)
			watched = append(watched, &watchedTask{id: rawjson.View(id).Str})
		}
	}
	if watched == nil {
		return func() {}, nil
	}
	ctx, cancel := context.WithCancel(ctx)
	var watcher sync.WaitGroup
	listener.start = func() { watcher.Go(func() { s.watchTasks(ctx, r, watched) }) }
	r.Client = listener
	return func() {
		cancel()
		watcher.Wait()
	}, nil
}

// watchTasks polls one task at a time, since a request has room for one reply.
func (s *service) watchTasks(ctx context.Context, r *server.Request, watched []*watchedTask) {
	for len(watched) > 0 {
		slices.SortFunc(watched, func(a, b *watchedTask) int { return a.due.Compare(b.due) })
		if idle.Sleep(ctx, time.Until(watched[0].due)) != nil || ctx.Err() != nil {
			return
		}
		if !s.tellOfTask(ctx, r, watched[0]) {
			watched = watched[1:]
		}
	}
}

// tellOfTask notifies the client if a task has changed, and reports whether it may change again.
func (s *service) tellOfTask(ctx context.Context, r *server.Request, w *watchedTask) bool {
	defer budget.From(ctx).Settle()
	poll := &server.Request{Method: tasks.Get, Stateless: true, Carrier: r.Carrier, Client: r.Client}
	poll.Params, poll.Meta = rawjson.Object{{Key: tasks.ID, Value: rawjson.String(w.id)}}, r.Meta.Except(mcp.MetaKeyLogLevel)
	reply, err := s.serveTask(ctx, poll)
	if err != nil {
		w.due = time.Now().Add(retryPause)
		refusal, refused := errors.AsType[*jsonrpc.Error](err)
		return !refused || refusal.Code != mcp.INVALID_PARAMS
	}
	task := rawjson.ParseObject(reply).Except("resultType")
	if digest := sha256.Sum256(reply); digest != w.told {
		w.told = digest
		meta := rawjson.ParseObject(task.Get("_meta")).With(mcp.MetaKeySubscriptionID, r.ID)
		r.Client.Notify(tasks.Notification, task.With("_meta", meta.JSON()).JSON())
	}
	w.due = time.Now().Add(tasks.Pause(task))
	return !tasks.HasEnded(task)
}
