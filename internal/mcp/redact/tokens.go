package redact

import (
	"slices"

	"github.com/saucer-mcp/saucer/internal/mcpfile/credential"
)

// maxTokens bounds what is hidden for one server as its tokens rotate.
const maxTokens = 16

// LearnTokens hides the tokens that a server has now, along with its last few.
func (r *Registry) LearnTokens(server, namespace string, values ...string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	var tokens []held
	for _, value := range values {
		if value != "" {
			tokens = append(tokens, held{credential.Secret{Name: "oauth", Value: value}, namespace})
		}
	}
	earlier := r.tokens[server]
	if !slices.ContainsFunc(tokens, func(h held) bool { return !slices.Contains(earlier, h) }) {
		return
	}
	for _, h := range earlier {
		if len(tokens) < maxTokens && !slices.Contains(tokens, h) {
			tokens = append(tokens, h)
		}
	}
	if r.tokens == nil {
		r.tokens = map[string][]held{}
	}
	r.tokens[server] = tokens
	r.publish()
}
