package hands_test

import (
	"context"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/servers/gui/hands"
)

// silent is a device that never answers a release.
type silent struct{ hands.Device }

func (silent) Release(ctx context.Context) error {
	<-ctx.Done()
	return ctx.Err()
}

func (silent) Leave(context.Context) {}

func TestASilentDeviceDoesNotKeepATakeoverFromEnding(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	closed := make(chan error, 1)
	go func() { closed <- hands.On(silent{}).Close(ctx) }()
	NewWithT(t).Eventually(closed, 10*time.Second).Should(Receive(MatchError(context.DeadlineExceeded)))
}
