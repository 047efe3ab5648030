package mcpdoor

import (
	"context"
	"encoding/json"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/saucer-mcp/saucer/internal/mcp/jsonrpc"
	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
	"github.com/saucer-mcp/saucer/internal/mcp/server"
	"github.com/saucer-mcp/saucer/internal/mcp/tasks"
	"github.com/saucer-mcp/saucer/internal/router"
	"github.com/saucer-mcp/saucer/internal/version"
)

// capabilities tell a router in front of this one whether the end of its session loses any state.
func (s *service) capabilities() json.RawMessage {
	// Servers come and go, so the router declares all that any of them may have.
	const usual = `"tools":{"listChanged":true},"logging":{},"completions":{},` +
		`"resources":{"listChanged":true,"subscribe":true},"prompts":{"listChanged":true}`
	if computer, _ := s.settings(); s.router.Resets(computer) {
		return json.RawMessage("{" + usual + "}")
	}
	return json.RawMessage("{" + usual + `,"experimental":{"dev.saucer/state":{"scope":"none"}}}`)
}

var (
	empty   = json.RawMessage("{}")
	private = json.RawMessage(`"private"`)
)

// commands are the methods that take the pipeline.
var commands = []mcp.MCPMethod{
	mcp.MethodToolsCall, mcp.MethodResourcesRead, mcp.MethodPromptsGet, mcp.MethodCompletionComplete,
}

// service is a computer as one client sees it.
type service struct {
	router *router.Router
	// caller is who opened it. Each later message is that caller's too, maybe with a newer token.
	caller router.Caller
	seal   stateSeal
	// lost is true where the client counts on instances or pods that are no more.
	lost bool
	// needsDataURI is what a session's client has shown in its handshake.
	needsDataURI atomic.Bool
	// subscriptions are all of the client's. subscriber has a session's, and content is what that last heard of.
	subscriptions router.Subscriptions
	subscriber    *router.Subscriber
	content       atomic.Pointer[router.ContentVersion]

	mu       sync.Mutex
	computer router.Computer
	// logLevel and listed are a session's. listed is nil before its first tools/list.
	logLevel string
	listed   *router.Digest
}

func newService(rt *router.Router, caller router.Caller, computer router.Computer) *service {
	computer.Owner = caller.Owner()
	s := &service{router: rt, caller: caller, seal: ownSeal(), computer: computer, logLevel: "info"}
	s.subscriber = rt.NewSubscriber(&s.subscriptions)
	return s
}

func (s *service) Serve(ctx context.Context, r *server.Request) (json.RawMessage, error) {
	switch {
	case s.lost:
		return nil, server.ErrStateLost
	case slices.Contains(commands, r.Method) && r.Stateless && s.caller.Proof != "":
		return s.callSealed(ctx, r)
	case slices.Contains(commands, r.Method):
		return s.call(ctx, r)
	case r.Stateless && tasks.IsMethod(r.Method):
		return s.serveTask(ctx, r)
	case r.Method == mcp.MethodToolsList:
		return s.listTools(ctx, r)
	case listedBy(r.Method) != nil:
		return s.listContent(ctx, r, listedBy(r.Method))

	case r.Stateless && r.Method == mcp.MethodServerDiscover:
		// Strings always encode.
		revisions, _ := json.Marshal(mcp.ValidProtocolVersions)
		return cacheable(s.greeting(ctx, r).With("supportedVersions", revisions)), nil
	case r.Stateless && r.Method == mcp.MethodSubscriptionsListen:
		stop, err := s.listenForTasks(ctx, r)
		if err != nil {
			return nil, err
		}
		defer stop()
		return s.subscribe(ctx, r)

	case !r.Stateless && r.Method == mcp.MethodInitialize:
		return s.initialize(ctx, r), nil
	case !r.Stateless && r.Method == mcp.MethodResourcesSubscribe:
		return empty, s.subscribeTo(ctx, r, s.subscriber)
	case !r.Stateless && r.Method == mcp.MethodResourcesUnsubscribe:
		return empty, s.unsubscribe(r)
	case !r.Stateless && r.Method == mcp.MethodPing:
		return empty, nil
	case !r.Stateless && r.Method == mcp.MethodSetLogLevel:
		return empty, s.setLogLevel(r.Params.Text("level"))
	}
	return nil, jsonrpc.Errorf(mcp.METHOD_NOT_FOUND, "there is no method %.100q here", r.Method)
}

// greeting is what the handshakes of both eras say.
func (s *service) greeting(ctx context.Context, r *server.Request) rawjson.Object {
	greeting := rawjson.Object{{Key: "capabilities", Value: s.capabilities()}}
	if r.Stateless {
		greeting = greeting.With("capabilities", tasks.Declare(s.capabilities()))
	}
	computer, _ := s.settings()
	if instructions := s.router.Instructions(ctx, callerOf(r.Carrier, nil), computer); instructions != "" {
		greeting = greeting.With("instructions", rawjson.String(instructions))
	}
	return greeting
}

func (s *service) initialize(ctx context.Context, r *server.Request) json.RawMessage {
	s.needsDataURI.Store(needsDataURI(r.Params.Get("clientInfo")))
	// Roots are left out: a server asks for them outside of any call, and they name the client's files.
	if answers := rawjson.ParseObject(r.Params.Get("capabilities")).Only("sampling", "elicitation"); answers != nil {
		s.mu.Lock()
		s.computer.Capabilities = string(answers.JSON())
		s.mu.Unlock()
	}
	revision := rawjson.String(mcp.NegotiateLegacyVersion(r.Params.Text("protocolVersion")))
	return s.greeting(ctx, r).With("protocolVersion", revision).With("serverInfo", version.Implementation()).JSON()
}

func checkLogLevel(level string) error {
	if !slices.Contains(server.LogLevels, level) {
		return jsonrpc.Errorf(mcp.INVALID_PARAMS, "%.40q is not a log level: use one of %q", level, server.LogLevels)
	}
	return nil
}

func (s *service) setLogLevel(level string) error {
	err := checkLogLevel(level)
	if err == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.logLevel = level
	}
	return err
}

func (s *service) settings() (computer router.Computer, logLevel string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.computer, s.logLevel
}

func (*service) Notified(context.Context, mcp.MCPMethod, json.RawMessage) {}

func (s *service) Close() {
	s.subscriber.Close()
	if computer, _ := s.settings(); computer.Session != "" {
		s.router.EndSession(computer.Session)
	}
}

// cacheable completes a stateless result that says how long it may be kept: not at all, since
// servers come and go.
func cacheable(result rawjson.Object) json.RawMessage {
	meta := rawjson.ParseObject(result.Get("_meta")).With(mcp.MetaKeyServerInfo, version.Implementation())
	return withCacheHints(result).With("resultType", complete).With("_meta", meta.JSON()).JSON()
}
