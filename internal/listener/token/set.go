package token

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"io/fs"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/saucer-mcp/saucer/internal/listener/problem"
)

// timestampGrain is the coarsest modification time that a file system keeps. A file read sooner
// than that after a write can be written again and still look the same.
const timestampGrain = 2 * time.Second

// digest stands in for a token, so that comparing takes the same time whatever the lengths.
type digest = [sha256.Size]byte

// Set is the tokens that a listener accepts. It is safe for concurrent use.
type Set struct {
	fixed *digest
	// fixedText is for Current alone.
	fixedText string
	files     []*file
}

// Fixed returns the set of one token. The empty token is never accepted.
func Fixed(token string) *Set {
	return &Set{fixed: new(sha256.Sum256([]byte(token))), fixedText: token}
}

// FromFiles returns the set of the tokens that the files hold at the time of each check. The first
// file must exist; the others may come and go, as they do in a rotation.
func FromFiles(paths ...string) (*Set, error) {
	if len(paths) == 0 {
		return nil, errors.New("no token file was named")
	}
	set := &Set{}
	for i, path := range paths {
		if _, err := Read(path); err != nil && (i == 0 || !errors.Is(err, fs.ErrNotExist)) {
			return nil, err
		}
		set.files = append(set.files, &file{path: path})
	}
	return set, nil
}

// fixedName is the name of a token that comes from no file.
const fixedName = "token"

// Current returns the tokens themselves, for keeping them out of what is stored.
func (s *Set) Current() []string {
	var tokens []string
	if s.fixed != nil {
		tokens = append(tokens, s.fixedText)
	}
	for _, f := range s.files {
		if f.current() != nil {
			tokens = append(tokens, f.last.Load().text)
		}
	}
	return tokens
}

// Accepts reports whether token is in the set.
func (s *Set) Accepts(token string) bool { return s.Name(token) != "" }

// Name returns the name of the first file that holds token, or "". Its time tells nothing about the set's tokens to
// someone who has none of them.
func (s *Set) Name(token string) string {
	if token == "" {
		return ""
	}
	offered := sha256.Sum256([]byte(token))
	if equal(s.fixed, offered) {
		return fixedName
	}
	for _, f := range s.files {
		if equal(f.current(), offered) {
			return filepath.Base(f.path)
		}
	}
	return ""
}

func equal(held *digest, offered digest) bool {
	return held != nil && subtle.ConstantTimeCompare(held[:], offered[:]) == 1
}

// Require passes on the requests that bear one of the set's tokens, and answers the rest with 401.
func (s *Set) Require(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if admitted := s.Admit(w, r); admitted != nil {
			next.ServeHTTP(w, admitted)
		}
	})
}

type nameKey struct{}

// NameOf returns the name of the token with which a request was admitted: that of its file.
func NameOf(r *http.Request) string {
	name, _ := r.Context().Value(nameKey{}).(string)
	return name
}

// Bearer returns the token that a request bears, or "".
func Bearer(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}

// What a request without a token is told, and one with a wrong token, in the body and in WWW-Authenticate.
const (
	Missing          = `the request has no bearer token: send the header "Authorization: Bearer TOKEN"`
	MissingChallenge = `Bearer realm="saucer"`
	Wrong            = "the bearer token is wrong: it may have been replaced, so read it again"
	WrongChallenge   = MissingChallenge + `, error="invalid_token"`
)

// Admit returns a request that bears one of the set's tokens. It answers any other with 401, and returns nil.
func (s *Set) Admit(w http.ResponseWriter, r *http.Request) *http.Request {
	token := Bearer(r)
	switch name := s.Name(token); {
	case token == "":
		w.Header().Set("WWW-Authenticate", MissingChallenge)
		problem.Write(w, http.StatusUnauthorized, Missing)
	case name == "":
		w.Header().Set("WWW-Authenticate", WrongChallenge)
		problem.Write(w, http.StatusUnauthorized, Wrong)
	default:
		return r.WithContext(context.WithValue(r.Context(), nameKey{}, name))
	}
	return nil
}

// file follows one token file. A check costs a stat; the file is read only around a change.
type file struct {
	path string
	last atomic.Pointer[reading]
}

type reading struct {
	info    fs.FileInfo
	digest  *digest // nil if the file held no token
	text    string
	settled bool
}

// current returns nil for a file that is gone or unusable: removing a token revokes it.
func (f *file) current() *digest {
	info, err := os.Stat(f.path)
	if err != nil {
		return nil
	}
	last := f.last.Load()
	unchanged := last != nil && os.SameFile(last.info, info) &&
		last.info.ModTime().Equal(info.ModTime()) && last.info.Size() == info.Size()
	if unchanged && last.settled {
		return last.digest
	}

	next := &reading{info: info}
	settled := time.Since(info.ModTime()).Abs() > timestampGrain
	if token, err := Read(f.path); err == nil {
		// A failure is never settled: it may pass with no change to the file.
		next.digest, next.settled = new(sha256.Sum256([]byte(token))), settled
		next.text = token
	} else if !unchanged {
		slog.Warn("accepting no token from a file", "error", err)
	}
	f.last.Store(next)
	return next.digest
}
