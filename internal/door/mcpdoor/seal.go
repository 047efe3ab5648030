package mcpdoor

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/saucer-mcp/saucer/internal/mcp/jsonrpc"
	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
	"github.com/saucer-mcp/saucer/internal/mcp/server"
)

const requestState = "requestState"

var errForeignState = jsonrpc.Errorf(mcp.INVALID_PARAMS,
	"the requestState is none that this router gave to this caller, so the call was not sent: start it again without one")

// stateSeal ties the state of a call of several rounds to its caller. The server that made the state cannot,
// since all callers are the router to it.
type stateSeal struct {
	// secrets returns at least one. The first seals, and any opens.
	secrets func() []string
}

// ownSeal is for a service that has no door's tokens, as on stdio. No other opens what it seals.
func ownSeal() stateSeal {
	return stateSeal{secrets: sync.OnceValue(func() []string { return []string{rand.Text()} })}
}

func cipherOf(secret string) cipher.AEAD {
	key := sha256.Sum256([]byte("saucer request state\x00" + secret))
	block, _ := aes.NewCipher(key[:])              // The key has a size that AES takes.
	aead, _ := cipher.NewGCMWithRandomNonce(block) // The block is AES's.
	return aead
}

func (s stateSeal) close(state json.RawMessage, owner string) json.RawMessage {
	sealed := cipherOf(s.secrets()[0]).Seal(nil, nil, state, []byte(owner))
	return rawjson.String(base64.RawURLEncoding.EncodeToString(sealed))
}

func (s stateSeal) open(text, owner string) (state json.RawMessage, ok bool) {
	sealed, err := base64.RawURLEncoding.DecodeString(text)
	if err != nil {
		return nil, false
	}
	for _, secret := range s.secrets() {
		if state, err := cipherOf(secret).Open(nil, nil, sealed, []byte(owner)); err == nil {
			return state, true
		}
	}
	return nil, false
}

// callSealed is call for a stateless client of one of the policy's callers, which carries the state
// from one round to the next.
func (s *service) callSealed(ctx context.Context, r *server.Request) (json.RawMessage, error) {
	computer, _ := s.settings()
	if hasState(r.Params) {
		state, ok := s.seal.open(r.Params.Text(requestState), computer.Owner)
		if !ok {
			putOnRecord(s.router, computer, r.Carrier, r.Message(), errForeignState)
			return nil, errForeignState
		}
		r.Params = r.Params.With(requestState, state)
	}
	result, err := s.call(ctx, r)
	if members := rawjson.ParseObject(result); hasState(members) {
		result = members.With(requestState, s.seal.close(members.Get(requestState), computer.Owner)).JSON()
	}
	return result, err
}

func hasState(members rawjson.Object) bool {
	state := members.Get(requestState)
	return state != nil && string(state) != "null"
}
