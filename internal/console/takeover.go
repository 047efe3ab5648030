package console

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/saucer-mcp/saucer/internal/door/httpdoor"
	"github.com/saucer-mcp/saucer/internal/mcp/frame"
	"github.com/saucer-mcp/saucer/internal/mcp/watch"
)

const (
	// lastInput is how long what a person did just before handing back gets to reach the device.
	lastInput = 3 * time.Second
	// inputPatience outlasts the minute that a router gives a phone to type a pasted text.
	inputPatience = 75 * time.Second
)

// takeOver holds a takeover for as long as its page is there.
func (s *server) takeOver(ctx context.Context, page *socket) {
	route, err := takeoverRoute(page.Target)
	if err != nil {
		page.sendEnded(err)
		return
	}
	source, err := s.sources.get(ctx, page.Source)
	if err != nil {
		page.sendEnded(err)
		return
	}
	t := takeover{source: source, page: page, viewer: s.viewer}
	page.sendEnded(t.hold(ctx, route))
}

func takeoverRoute(target string) (string, error) {
	path, rawQuery, _ := strings.Cut(target, "?")
	steps := splitPath(path)
	query, err := url.ParseQuery(rawQuery)
	if err != nil || len(steps) != 2 {
		return "", fmt.Errorf("%.100q names no screen: choose a computer on the overview", target)
	}
	return joinRoute(append([]string{"v1", "takeovers"}, steps...), query), nil
}

type takeover struct {
	source Source
	page   *socket
	viewer http.Header
	// inputRoute is set once the router has given control. The page never learns the id in it.
	inputRoute string
}

// hold returns why the takeover has ended, once the router's stream is closed.
func (t *takeover) hold(ctx context.Context, route string) error {
	held, handBack := context.WithCancelCause(context.WithoutCancel(ctx))
	var stream sync.WaitGroup
	defer stream.Wait()
	defer handBack(nil)
	taken := make(chan string, 1)
	request := httpdoor.Passage{Method: http.MethodPost, Route: route, Header: t.viewer}
	stream.Go(func() {
		handBack(follow(held, t.source, request, func(event frame.Event) {
			var data struct {
				ID string `json:"id"`
			}
			if event.Name == "taken" && len(taken) == 0 && json.Unmarshal(event.Data, &data) == nil {
				taken <- data.ID
			}
		}))
	})
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-held.Done():
		return context.Cause(held)
	case id := <-taken:
		t.inputRoute = joinRoute([]string{"v1", "takeovers", id}, nil)
	}
	// What came earlier was meant for a screen that the agent was still changing.
	t.page.input.clear()
	t.page.send(message{Event: "taken"})

	defer context.AfterFunc(ctx, func() {
		if errors.Is(context.Cause(ctx), errPageClosed) {
			rest(held, lastInput)
		}
		handBack(context.Cause(ctx))
	})()
	for {
		select {
		case <-held.Done():
			return context.Cause(held)
		case <-t.page.input.ready:
		case <-ctx.Done():
		}
		over := context.Cause(ctx)
		if over != nil && !errors.Is(over, errPageClosed) {
			return over
		}
		if err := t.flush(held); err != nil {
			return cmp.Or(context.Cause(held), err)
		}
		if over != nil {
			return over
		}
	}
}

// flush posts all that waits, one burst at a time so that it stays in order.
func (t *takeover) flush(ctx context.Context) error {
	for events := t.page.input.next(); len(events) > 0; events = t.page.input.next() {
		err := t.post(ctx, events)
		switch statusOf(err) {
		case http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity:
			t.page.send(message{Event: "refused", Data: refusedInput{Detail: err.Error()}})
			// The rest of the burst may have had the release of a key.
			err = t.post(ctx, []watch.Event{{Type: watch.AllUp}})
		}
		// Input that may have arrived cannot be sent again, nor can what follows it be sent without it.
		if err != nil {
			return err
		}
	}
	return nil
}

type refusedInput struct {
	Detail string `json:"detail"`
}

func (t *takeover) post(ctx context.Context, events []watch.Event) error {
	body, _ := json.Marshal(watch.Burst{Events: events}) // Strings and whole numbers always encode.
	post := httpdoor.Passage{Method: http.MethodPost, Route: t.inputRoute, Body: body, Silence: inputPatience}
	resp, err := t.source.Client.Pass(ctx, post)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode == http.StatusNoContent {
		return nil
	}
	return cmp.Or(refusal(resp), notRouter(resp))
}
