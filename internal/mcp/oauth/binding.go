package oauth

import (
	"path/filepath"
	"sync"

	"github.com/saucer-mcp/saucer/internal/statedir"
)

// unwritten has the issuer for each binding's path that cannot be written, as in a pod.
var unwritten sync.Map

// bindingPath is empty where there is nothing to bind.
func (w *web) bindingPath() string {
	if w.entry.OAuth.ClientID == "" || w.entry.OAuth.TokenURL != "" {
		return ""
	}
	return filepath.Join(directory(), statedir.Digest(w.resource(), w.entry.OAuth.ClientID)+".issuer")
}

// bind notes the issuer that has accepted the entry's client, in a file or else for as long as the process lasts.
func (w *web) bind(issuer string) {
	path := w.bindingPath()
	if path != "" && (directory() == "" || writeJSON(path, issuer) != nil) {
		unwritten.Store(path, issuer)
	}
}

// boundIssuer is empty until an issuer has accepted the entry's client.
func (w *web) boundIssuer() string {
	path := w.bindingPath()
	held, _ := unwritten.Load(path)
	issuer, _ := held.(string)
	if issuer == "" && path != "" && directory() != "" {
		statedir.ReadJSON(path, &issuer)
	}
	return issuer
}
