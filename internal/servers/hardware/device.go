package hardware

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/saucer-mcp/saucer/internal/idle"
	"github.com/saucer-mcp/saucer/internal/servers/hardware/line"
	"github.com/saucer-mcp/saucer/internal/servers/hardware/vnc"
)

const (
	checkEvery = 3 * time.Second
	// loginEvery spaces the attempts at a login that was refused.
	loginEvery = time.Minute
	// restTime bounds the release of the keys, or the lift of the stylus.
	restTime = 30 * time.Second
)

// driver speaks one device's protocol. Its other methods are called only between Open and Close.
type driver interface {
	Open(context.Context) error
	// Check tells whether the device is ready, and changes nothing on it.
	Check(context.Context) error
	// Rest releases every key and button, or lifts the stylus.
	Rest(context.Context) error
	Close()
}

const notInTurn = "nothing was done: the call ended while it waited for another"

// device gives a driver one user at a time, and hides reconnections from them.
type device struct {
	name   string
	driver driver
	turn   *semaphore.Weighted

	// fault is what the last check found. checked closes after the first, which may be an action's.
	fault      atomic.Pointer[error]
	checked    chan struct{}
	firstCheck sync.Once

	open bool
	// rested is false while a release is owed to the device.
	rested bool
	// dismissed keeps the port closed after a disconnect tool, until the next action.
	dismissed bool
}

// act runs an action on the ready device, and brings the device to rest if that fails.
func (d *device) act(ctx context.Context, action func() error) error {
	return d.alone(ctx, func() error {
		d.dismissed = false
		if err := d.ready(ctx); err != nil {
			return err
		}
		return d.attempt(ctx, action)
	})
}

// observe runs something that changes nothing on the ready device.
func (d *device) observe(ctx context.Context, look func() error) error {
	return d.alone(ctx, func() error {
		if d.dismissed {
			return errors.New("disconnected on request: the next action connects again")
		}
		if err := d.ready(ctx); err != nil {
			return err
		}
		return d.dropIfLost(look())
	})
}

func (d *device) alone(ctx context.Context, use func() error) error {
	if err := d.turn.Acquire(ctx, 1); err != nil {
		return fmt.Errorf("%s: %s: %w", d.name, notInTurn, err)
	}
	defer d.turn.Release(1)
	if err := use(); err != nil {
		return fmt.Errorf("%s: %w", d.name, err)
	}
	return nil
}

func (d *device) attempt(ctx context.Context, action func() error) error {
	err := action()
	if err == nil {
		return nil
	}
	d.rested = false
	if line.IsLost(d.dropIfLost(err)) && ctx.Err() == nil {
		return fmt.Errorf("%w; part of the action may have happened", err)
	}
	if failed := d.rest(ctx); failed != nil {
		return fmt.Errorf("%w; %w", err, failed)
	}
	return err
}

// rest goes on when ctx has ended, and connects again if it must.
func (d *device) rest(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), restTime)
	defer cancel()
	if !d.open {
		if err := d.driver.Open(ctx); err != nil {
			return err
		}
		d.open = true
	}
	err := d.dropIfLost(d.driver.Rest(ctx))
	d.rested = err == nil
	return err
}

func (d *device) dropIfLost(err error) error {
	if line.IsLost(err) {
		d.close()
	}
	return err
}

func (d *device) close() {
	if d.open {
		d.driver.Close()
	}
	d.open, d.rested = false, false
}

// ready checks the connection before anything is sent, so that the first call after an outage works.
func (d *device) ready(ctx context.Context) error {
	var err error
	if d.open {
		err = d.dropIfLost(d.driver.Check(ctx))
	}
	if !d.open {
		if err = d.driver.Open(ctx); err == nil {
			d.open = true
			err = d.dropIfLost(d.driver.Check(ctx))
		}
	}
	if err == nil && !d.rested {
		if failed := d.rest(ctx); !d.open {
			err = failed
		} else if failed != nil {
			slog.Warn("the device did not come to rest", "device", d.name, "error", failed)
		}
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	d.report(err)
	return err
}

func (d *device) report(err error) {
	switch before := d.fault.Swap(&err); {
	case before != nil && fmt.Sprint(*before) == fmt.Sprint(err):
	case err != nil:
		slog.Warn("the device is not ready", "device", d.name, "error", err)
	default:
		slog.Info("the device is ready", "device", d.name)
	}
	d.noteChecked()
}

func (d *device) noteChecked() { d.firstCheck.Do(func() { close(d.checked) }) }

// dismiss brings the device to rest, and leaves its port to other programs.
func (d *device) dismiss(ctx context.Context) error {
	return d.alone(ctx, func() (err error) {
		// A cancelled call may have closed the connection to a device that is there.
		if fault := d.fault.Load(); d.open || !d.dismissed && fault != nil && *fault == nil {
			err = d.rest(ctx)
		}
		d.close()
		d.dismissed = true
		d.fault.Store(new(error))
		return err
	})
}

// watch checks the device between calls, until ctx ends.
func (d *device) watch(ctx context.Context) {
	check := func() time.Duration {
		if errors.As(d.observe(ctx, func() error { return nil }), new(vnc.LoginError)) {
			return loginEvery
		}
		return checkEvery
	}
	wait := check()
	d.noteChecked()
	for idle.Sleep(ctx, wait) == nil {
		wait = check()
	}
}

// state returns what the last check found, without waiting for a call.
func (d *device) state(ctx context.Context) error {
	select {
	case <-d.checked:
	case <-ctx.Done():
	}
	switch fault := d.fault.Load(); {
	case fault == nil:
		return fmt.Errorf("%s: connecting", d.name)
	case *fault != nil:
		return fmt.Errorf("%s: %w", d.name, *fault)
	}
	return nil
}
