//go:build chaos

package chaos

import (
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
)

func (r request) key() string {
	if r.caller != "" {
		return fmt.Sprint("turn-", r.turn)
	}
	return fmt.Sprint("batch-", r.actions[0].Number)
}

func (r request) keyedCall(headers ...string) call {
	q := r.batchCall()
	q.headers = append([]string{"Idempotency-Key", r.key()}, headers...)
	return q
}

// await repeats a keyed batch until it has the results.
func (c *caller) await(r request, headers ...string) []Result {
	return batchResults(c.do(r.keyedCall(headers...)))
}

// submit returns once the router has accepted a keyed batch.
func (c *caller) submit(r request) reply { return c.do(r.keyedCall("Prefer", "respond-async")) }

// poll never sends a batch again that was accepted, so a router that has lost it is found out.
func (c *caller) poll(r request) []Result {
	location := c.submit(r).header.Get("Location")
	for deadline := time.Now().Add(patience); location != "" && time.Now().Before(deadline); {
		got := c.do(call{method: http.MethodGet, path: location + "?wait=1s", bearer: r.bearer})
		var batch struct{ State string }
		if len(got.messages) == 0 || json.Unmarshal(got.messages[0], &batch) != nil || batch.State != "running" {
			return batchResults(got)
		}
	}
	return nil
}

// askBoth sends a key to two replicas at once, and returns the results of each.
func (l *lab) askBoth(r request) (first, second []Result) {
	var asking sync.WaitGroup
	asking.Go(func() {
		defer GinkgoRecover()
		second = l.await(r)
	})
	first = l.keyed.await(r)
	asking.Wait()
	return first, second
}

// collect has one replica run a batch, and the other collect its results, as after a reply that was lost.
func (l *lab) collect(r request) (first, second []Result) {
	got := l.keyed.do(r.keyedCall())
	return batchResults(got), l.await(r, "Saucer-Router", got.header.Get("Saucer-Router"), "Saucer-Repeat", "true")
}
