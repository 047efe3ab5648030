package upstream

import (
	"context"
	"sync"
	"time"

	"github.com/saucer-mcp/saucer/internal/idle"
	"github.com/saucer-mcp/saucer/internal/mcp/client"
)

// backOffForLogin is backOff, which a login cuts short where that is what the server wants.
func (s *Server) backOffForLogin(ctx context.Context, d time.Duration, cause error) {
	var watching sync.WaitGroup
	defer watching.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if client.WantsOAuth(cause) {
		watching.Go(func() {
			if s.credentials.AwaitLogin(ctx) {
				idle.Wake(s.updated)
			}
		})
	}
	s.backOff(ctx, d)
}
