package console

import (
	"crypto/rand"
	"crypto/subtle"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/saucer-mcp/saucer/internal/listener/loopback"
	"github.com/saucer-mcp/saucer/internal/listener/problem"
)

const newLink = "press Enter in the console's terminal for a new link"

// access trades a link's key, once, for the session that every other request needs.
type access struct {
	session string

	mu sync.Mutex
	// key is that of the latest link, and empty once it has been used.
	key string
	// onlyFor, if set, is the one user whose programs may spend the key.
	onlyFor *int
}

func (a *access) newKey() string {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.key, a.onlyFor = rand.Text(), nil
	return a.key
}

// reserveKey is for a key that goes onto a command line, which every user of the machine can read. With nil,
// any user may spend it again.
func (a *access) reserveKey(user *int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.onlyFor = user
}

func (a *access) spend(key string, r *http.Request) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !same(key, a.key) || a.onlyFor != nil && !comesFrom(r, *a.onlyFor) {
		return false
	}
	a.key = ""
	return true
}

func same(given, secret string) bool {
	return secret != "" && subtle.ConstantTimeCompare([]byte(given), []byte(secret)) == 1
}

func (a *access) trade(w http.ResponseWriter, r *http.Request) {
	var body struct {
		Key string `json:"key"`
	}
	if json.NewDecoder(http.MaxBytesReader(w, r.Body, 1<<10)).Decode(&body) != nil || !a.spend(body.Key, r) {
		problem.Write(w, http.StatusForbidden, "this link is used, outdated or for another user's browser: "+newLink)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(map[string]string{"session": a.session})
}

// admit reports whether a request has the session, and refuses it if not.
func (a *access) admit(w http.ResponseWriter, r *http.Request) bool {
	session, bearer := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	if bearer && same(session, a.session) {
		return true
	}
	problem.Write(w, http.StatusUnauthorized, "this page has no session with this console: "+newLink)
	return false
}

// foreign says why a request is not the console's own page's, or nothing.
func foreign(r *http.Request) string {
	// Any port will do, since a tunnel may begin at another. Another name is how a site would rebind itself to here.
	if !loopback.Names((&url.URL{Host: r.Host}).Hostname()) {
		return "the console answers only as 127.0.0.1 or localhost: open its link, or reach it with ssh -L"
	}
	origin, site := r.Header.Get("Origin"), r.Header.Get("Sec-Fetch-Site")
	// Some browsers withhold even the page's own origin, when it sends no referrer.
	withheld := origin == "" || origin == "null" && site == "same-origin"
	ownOrigin := withheld || strings.EqualFold(origin, "http://"+r.Host)
	// The link may be clicked in a terminal that is itself a page.
	followsLink := r.Method == http.MethodGet && r.URL.Path == "/" && r.Header.Get("Sec-Fetch-Dest") == "document"
	ownSite := site == "" || site == "none" || site == "same-origin" || followsLink
	if !ownOrigin || !ownSite {
		return "the console answers only its own page"
	}
	return ""
}
