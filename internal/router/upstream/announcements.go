package upstream

import (
	"context"
	"encoding/json"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/saucer-mcp/saucer/internal/idle"
	"github.com/saucer-mcp/saucer/internal/mcp/client"
	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
)

// announcePause keeps a server that announces changes without end from waking the router's clients without end.
const announcePause = 100 * time.Millisecond

// news is what a server has said outside of any call, and who wants to hear it.
type news struct {
	// resources and prompts count the times when that list may have changed.
	resources, prompts atomic.Uint64
	// announcing is true while a call of Options.Changed is due.
	announcing atomic.Bool
	// followed is true once there has been a connection.
	followed atomic.Bool
	// interrupted says that the server may have said something while nobody listened.
	interrupted atomic.Bool

	mu     sync.Mutex
	topics map[string]*topic
	// changed, if set, is closed when the follower has more to do.
	changed chan struct{}
}

// ListVersion grows whenever the list of "resources" or of "prompts" may have changed.
func (s *Server) ListVersion(capability string) uint64 {
	if capability == "prompts" {
		return s.news.prompts.Load()
	}
	return s.news.resources.Load()
}

func (s *Server) listChanged(version *atomic.Uint64) {
	version.Add(1)
	if s.news.announcing.CompareAndSwap(false, true) {
		time.AfterFunc(announcePause, func() {
			s.news.announcing.Store(false)
			s.opts.Changed()
		})
	}
}

// interrupt follows a gap in the stream on which a server with sessions speaks unasked.
func (s *Server) interrupt() {
	s.news.interrupted.Store(true)
	s.news.mu.Lock()
	defer s.news.mu.Unlock()
	s.news.wake()
}

// announcements takes what a server says outside of any call.
type announcements struct {
	server *Server
	// acknowledged, if set, takes the filter that a stateless server has agreed to.
	acknowledged chan<- json.RawMessage
}

func (a announcements) Notify(method mcp.MCPMethod, params json.RawMessage) {
	switch s := a.server; method {
	case mcp.MethodNotificationToolsListChanged:
		idle.Wake(s.stale)
	case mcp.MethodNotificationResourcesListChanged:
		s.listChanged(&s.news.resources)
	case mcp.MethodNotificationPromptsListChanged:
		s.listChanged(&s.news.prompts)
	case mcp.MethodNotificationResourceUpdated:
		s.news.updated(rawjson.ParseObject(params).Text("uri"))
	case mcp.MethodNotificationSubscriptionsAcknowledged:
		select {
		case a.acknowledged <- rawjson.ParseObject(params).Get("notifications"):
		default:
		}
	}
}

func (announcements) Ask(_ context.Context, method mcp.MCPMethod, _ json.RawMessage) (json.RawMessage, error) {
	return nil, client.NobodyAnswers(method)
}
