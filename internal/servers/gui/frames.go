package gui

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/saucer-mcp/saucer/internal/mcp/watch"
)

const (
	// A screen is captured at the first interval while it moves, and ever more seldom while it is still.
	shortestInterval = 33 * time.Millisecond
	longestInterval  = 250 * time.Millisecond
	// captureTimeout is what a slow phone or camera gets.
	captureTimeout = 10 * time.Second
)

// frames shares a seat's captures among its viewers. Only a waiting viewer starts one.
type frames struct {
	seat Seat
	// encoder belongs to the capture under way.
	encoder encoder

	mu      sync.Mutex
	changes changes
	latest  capture
	// capturing is true while one is under way.
	capturing bool
	// stirred is when the screen last changed, or was given a reason to.
	stirred time.Time
	// forgotten is the time before which no capture that is still shown began.
	forgotten time.Time
}

type capture struct {
	picture
	err          error
	began, ended time.Time
}

// current returns the screen as it is now.
func (f *frames) current(ctx context.Context) (picture, error) {
	oldest := time.Now().Add(-shortestInterval)
	ctx, cancel := context.WithTimeout(ctx, captureTimeout)
	defer cancel()
	f.mu.Lock()
	defer f.mu.Unlock()
	for f.latest.began.Before(oldest) {
		f.startCapture(ctx)
		if !f.changes.await(ctx, &f.mu, nil) {
			return picture{}, errors.New("the device gave no picture in time: check that it is on")
		}
	}
	return f.latest.picture, f.latest.err
}

// after returns a picture with another tag, or after watch.Wait one that has nothing but that tag.
func (f *frames) after(ctx context.Context, tag string) (picture, error) {
	oldest := time.Now().Add(-longestInterval)
	ctx, cancel := context.WithTimeout(ctx, watch.Wait)
	defer cancel()
	f.mu.Lock()
	defer f.mu.Unlock()
	for f.latest.tag == tag || f.latest.ended.Before(oldest) {
		var due <-chan time.Time
		if pause := time.Until(f.latest.began.Add(f.interval())); pause > 0 {
			due = time.After(pause)
		} else {
			f.startCapture(ctx)
		}
		if !f.changes.await(ctx, &f.mu, due) {
			return picture{tag: tag}, nil
		}
	}
	return f.latest.picture, f.latest.err
}

func (f *frames) interval() time.Duration {
	return min(max(time.Since(f.stirred)/8, shortestInterval), longestInterval)
}

// stir makes viewers look often, since the screen is about to change.
func (f *frames) stir() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.stirred = time.Now()
	f.changes.announce()
}

// forget drops the last capture, and the one under way, which may show what a person did in private.
func (f *frames) forget() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.latest, f.forgotten = capture{}, time.Now()
}

// startCapture starts one that outlasts ctx, since other viewers may be waiting for it.
func (f *frames) startCapture(ctx context.Context) {
	if f.capturing {
		return
	}
	f.capturing = true
	go func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), captureTimeout)
		defer cancel()
		next := capture{began: time.Now()}
		next.picture, next.err = f.take(ctx)
		next.ended = time.Now()

		f.mu.Lock()
		defer f.mu.Unlock()
		if next.tag != f.latest.tag {
			f.stirred = next.ended
		}
		if !next.began.Before(f.forgotten) {
			f.latest = next
		}
		f.capturing = false
		f.changes.announce()
	}()
}

func (f *frames) take(ctx context.Context) (picture, error) {
	frame, err := f.seat.Frame(ctx)
	if err != nil {
		return picture{}, err
	}
	return f.encoder.encode(frame)
}
