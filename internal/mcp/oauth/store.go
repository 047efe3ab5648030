package oauth

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/saucer-mcp/saucer/internal/statedir"
)

const lockRetry = 10 * time.Millisecond

// record is a login, as it is kept.
type record struct {
	Client registration `json:"client"`
	Token  Token        `json:"token"`
	// Scopes were asked for at the login, or have been demanded by the server since.
	Scopes []string `json:"scopes,omitempty"`
}

// directory is the user's, whatever a router's own state directory is, so that one login serves all.
func directory() string {
	if statedir.Default() == "" {
		return ""
	}
	return filepath.Join(statedir.Default(), "logins")
}

// store is the path of the login to one URL. It is empty for a user without a home.
type store string

func storeOf(server *url.URL) store {
	if directory() == "" {
		return ""
	}
	name := statedir.Digest(origin(server), strings.TrimSuffix(server.EscapedPath(), "/"), server.RawQuery)
	return store(filepath.Join(directory(), name+".json"))
}

// read returns nil if there is no login.
func (s store) read() *record {
	var kept record
	if !statedir.ReadJSON(string(s), &kept) || kept.Token.Access == "" {
		return nil
	}
	kept.Token.clientSecret = kept.Client.Secret
	return &kept
}

func (s store) write(kept *record) error { return writeJSON(string(s), kept) }

func writeJSON[T any](path string, value T) error {
	content, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return statedir.Write(path, content)
}

// locked runs change while no other process changes the login. A refresh token may be good for one use only.
func (s store) locked(ctx context.Context, change func() error) error {
	if s == "" {
		return refusef("there is no directory for logins: set HOME or XDG_STATE_HOME")
	}
	if err := os.MkdirAll(filepath.Dir(string(s)), 0o700); err != nil {
		return err
	}
	lock := flock.New(string(s) + ".lock")
	if _, err := lock.TryLockContext(ctx, lockRetry); err != nil {
		return fmt.Errorf("lock %s: %w", lock.Path(), err)
	}
	defer func() { _ = lock.Unlock() }()
	return change()
}

// Logout removes the login to a server, and reports whether there was one.
func Logout(ctx context.Context, address string) (bool, error) {
	server, err := url.Parse(address)
	if err != nil {
		return false, errors.New("its URL is malformed")
	}
	s := storeOf(server)
	err = s.locked(ctx, func() error { return os.Remove(string(s)) })
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}
