package httpdoor

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/saucer-mcp/saucer/internal/lazy"
	"github.com/saucer-mcp/saucer/internal/listener/problem"
	"github.com/saucer-mcp/saucer/internal/listener/token"
	"github.com/saucer-mcp/saucer/internal/mcp/budget"
	"github.com/saucer-mcp/saucer/internal/router"
	"github.com/saucer-mcp/saucer/internal/router/batches"
	"github.com/saucer-mcp/saucer/internal/suggest"
)

const (
	batchesRoute = "/v1/batches/"
	keyHeader    = "Idempotency-Key"
	repeatHeader = "Saucer-Repeat"
	storeHeader  = "Saucer-Router"
	maxKeyBytes  = 255
	longestWait  = 10 * time.Minute
)

var errBadKey = fmt.Errorf("a key is 1 to %d printable ASCII characters", maxKeyBytes)

func nameStore(w http.ResponseWriter, store *batches.Store) {
	if id := store.ID(); id != "" {
		w.Header()[storeHeader] = []string{id}
	}
}

// keying is what a POST's headers say of its key. Key is empty for a batch without one.
type keying struct {
	batches.Request
	async bool
}

func (d *door) keyingOf(header http.Header) (keying, error) {
	k := keying{async: prefersAsync(header)}
	var err error
	switch keys := header[keyHeader]; {
	case len(keys) > 1:
		return k, errors.New("the header Idempotency-Key is given twice")
	case len(keys) == 1:
		k.Key, err = parseKey(keys[0])
		if err != nil {
			return k, fmt.Errorf("the header Idempotency-Key: %w", err)
		}
	case k.async:
		k.Key = rand.Text()
	default:
		return k, nil
	}
	k.Store = header.Get(storeHeader)
	repeats := header[repeatHeader]
	if len(repeats) > 1 || len(header[storeHeader]) > 1 {
		return k, errors.New("the header Saucer-Router or Saucer-Repeat is given twice")
	}
	k.Repeat = len(repeats) == 1
	if k.Repeat && repeats[0] != "true" {
		return k, errors.New(`the header Saucer-Repeat must be "true", or be left out`)
	}
	return k, nil
}

func prefersAsync(header http.Header) bool {
	for _, line := range header["Prefer"] {
		for preference := range strings.SplitSeq(line, ",") {
			name, _, _ := strings.Cut(preference, ";")
			if strings.EqualFold(strings.TrimSpace(name), "respond-async") {
				return true
			}
		}
	}
	return false
}

var (
	// quotedKey is a string of RFC 8941.
	quotedKey = lazy.Regexp(`^"([^"\\]|\\["\\])*"$`)
	unescape  = strings.NewReplacer(`\"`, `"`, `\\`, `\`)
)

func parseKey(text string) (string, error) {
	if strings.HasPrefix(text, `"`) {
		if !quotedKey.MatchString(text) {
			return "", errors.New(`a key in quotes ends with a quote, and escapes only " and \`)
		}
		text = unescape.Replace(text[1 : len(text)-1])
	}
	return text, checkKey(text)
}

func checkKey(key string) error {
	if key == "" || len(key) > maxKeyBytes || strings.ContainsFunc(key, func(r rune) bool { return r < ' ' || r > '~' }) {
		return errBadKey
	}
	return nil
}

func locationOf(key string) string { return batchesRoute + pathStep(key) }

// pathStep escapes the names "." and "..", too, which would otherwise lead elsewhere.
func pathStep(name string) string {
	if name == "." || name == ".." {
		return strings.Repeat("%2E", len(name))
	}
	return url.PathEscape(name)
}

// scopeOf is the router's own token also for a caller of the policy, whose token may be another at each try.
func (d *door) scopeOf(r *http.Request, caller router.Caller) string {
	if d.opts.KeyScope != "" {
		return d.opts.KeyScope
	}
	if caller.Proof == "" {
		return token.Bearer(r)
	}
	return cmp.Or(d.opts.Tokens.Current()...)
}

// executeKeyed takes over the claim.
func (d *door) executeKeyed(w http.ResponseWriter, r *http.Request, k keying, claim *budget.Claim) {
	key, async := k.Key, k.async
	out := d.newReply(w, !async && wantsEvents(r))
	k.Progress, k.Scope = out.progress(), d.scopeOf(r, k.Caller)
	if k.Caller.Proof != "" {
		k.Token = token.Bearer(r)
	}
	batch, err := d.opts.Batches.Start(k.Request, claim)
	if err != nil {
		out.abortIfStarted()
		nameStore(w, d.opts.Batches) // This very request may have found the keys replaced.
		turnAway(w, err)
		return
	}
	defer batch.Close()
	if async {
		w.Header().Set("Location", locationOf(key))
		w.Header().Set("Preference-Applied", "respond-async")
		out.finish(http.StatusAccepted, stateOf(batch))
		return
	}
	out.expectOK()
	if batch.Wait(r.Context()) != nil {
		out.refuse(whyLeft(r))
		return
	}
	items, _ := batch.Results()
	out.finish(http.StatusOK, storedBody{`{"results":[`, items, out.ending("]}")})
}

// whyLeft is for a caller whose wait has ended before the batch, and who may still be there.
func whyLeft(r *http.Request) error {
	if cause := context.Cause(r.Context()); errors.Is(cause, router.ErrRevoked) {
		return fmt.Errorf("the batch's results are withheld, and a part of it may have run: %w", cause)
	}
	return fmt.Errorf("%w, and the next one goes on with the batch: ask again with the same key", router.ErrClosed)
}

func stateOf(batch *batches.Batch) storedBody {
	items, done := batch.Results()
	if done {
		return storedBody{`{"state":"done","results":[`, items, "]}\n"}
	}
	return storedBody{`{"state":"running","results":[`, items, "]}\n"}
}

// batch answers at /v1/batches/KEY.
func (d *door) batch(w http.ResponseWriter, r *http.Request) {
	cancels := r.Method == http.MethodDelete
	if !cancels && r.Method != http.MethodGet && r.Method != http.MethodHead {
		w.Header().Set("Allow", "GET, DELETE")
		problem.Write(w, http.StatusMethodNotAllowed, batchesRoute+"KEY takes GET or DELETE")
		return
	}
	key := strings.TrimPrefix(r.URL.Path, batchesRoute)
	wait, waitErr := parseWait(r.URL.Query().Get("wait"))
	forgets, forgetErr := parseForget(r.URL.Query())
	if err := cmp.Or(checkKey(key), waitErr, forgetErr); err != nil {
		refuse(w, err)
		return
	}
	if cancels && forgets {
		d.forget(w, r, key)
		return
	}
	batch, err := d.opts.Batches.Find(router.CallerOf(router.HTTPDoor, r), key)
	if err != nil {
		refuse(w, err)
		return
	}
	defer batch.Close()
	ctx, stop := context.WithTimeout(r.Context(), wait)
	defer stop()
	if cancels {
		batch.Cancel()
		ctx = r.Context()
	}
	out := d.newReply(w, false)
	out.expectOK()
	if err := batch.Wait(ctx); err != nil && !errors.Is(err, context.DeadlineExceeded) {
		out.refuse(whyLeft(r))
		return
	}
	out.finish(http.StatusOK, stateOf(batch))
}

func (d *door) forget(w http.ResponseWriter, r *http.Request, key string) {
	switch err := d.opts.Batches.Forget(r.Context(), router.CallerOf(router.HTTPDoor, r), key); {
	case err == nil:
		w.WriteHeader(http.StatusNoContent)
	case errors.Is(err, router.ErrSuspended) || r.Context().Err() != nil:
		refuse(w, whyLeft(r))
	default:
		refuse(w, err)
	}
}

func parseWait(text string) (time.Duration, error) {
	if text == "" {
		return 0, nil
	}
	wait, err := time.ParseDuration(text)
	if strings.Trim(text, "0123456789.") == "" {
		wait, err = time.ParseDuration(text + "s")
	}
	if err != nil || wait < 0 || wait > longestWait {
		return 0, fmt.Errorf("wait is %.40q: give a time such as 30s, of at most 10m", text)
	}
	return wait, nil
}

// parseForget also refuses unknown parameters, since a mistyped one would leave results that were to be erased.
func parseForget(query url.Values) (bool, error) {
	known := []string{"wait", "forget"}
	for name := range query {
		if !slices.Contains(known, name) {
			return false, fmt.Errorf("unknown parameter %.40q%s", name, suggest.DidYouMean(name, known))
		}
	}
	text := query.Get("forget")
	if query.Has("forget") && text != "true" && text != "false" {
		return false, fmt.Errorf("forget is %.40q: give true or false", text)
	}
	return text == "true", nil
}
