package cli

import (
	"context"
	"runtime/debug"

	"github.com/saucer-mcp/saucer/internal/routing"
)

// heapBallast is allocated and never touched, so it takes no memory. The collector runs whenever the
// heap has doubled, which without it would be all the time.
const heapBallast = 4 << 20

// shedStartUp gives back what reading the file and the servers' tools left behind. An idle router
// would keep that for minutes, and there is one in every agent's pod.
func shedStartUp(ctx context.Context, router *routing.Router) {
	awaitServers(ctx, router, 0)
	debug.FreeOSMemory()
}
