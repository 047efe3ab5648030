//go:build interop

package interop_test

import (
	"compress/gzip"
	"compress/zlib"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/andybalholm/brotli"
	"github.com/tidwall/gjson"
)

// quirk is one way in which a server bends the protocol.
type quirk struct {
	name string
	// answers may take a request in the ordinary server's place.
	answers func(visit) bool
	// announces makes it a server of the older SSE transport, and child one of testdata/odd_stdio.ts.
	announces, child string
	tls, ownSessions bool
	// untyped gives an SSE server's entry the type http. oneClient is for a stand-in that cannot tell two apart.
	untyped, oneClient bool

	// beyond says that no major version of the official client can use the server.
	beyond bool
	// loses is the error of the router's second call, and refused that of all its calls.
	loses, refused string
}

// A quirk without an address comes from the official client's transports:
// https://github.com/modelcontextprotocol/typescript-sdk/tree/main/packages/client/src/client
var quirks = []quirk{
	{name: "has no quirk"},

	// https://github.com/modelcontextprotocol/rust-sdk/pull/497
	{name: "answers notifications with 204", answers: notified(204, "", "")},
	// https://github.com/awslabs/mcp/issues/3295
	{name: "answers notifications with null", answers: notified(200, "application/json", "null")},
	// https://github.com/modelcontextprotocol/java-sdk/issues/748
	{name: "answers notifications with text", answers: notified(202, "text/plain; charset=UTF-8", "Accepted")},
	{name: "answers notifications with an endless stream", answers: func(v visit) bool {
		return v.method == "notifications/initialized" && v.events(": open\n\n") && v.hang()
	}},

	{name: "has parameters in its type", answers: framed("Application/JSON; charset=utf-8", "%s")},
	{name: "has capitals in its stream's type", answers: framed("Text/Event-Stream;charset=UTF-8", "data:%s\n\n")},
	{name: "calls JSON text", answers: framed("text/plain", "%s"), beyond: true},
	{name: "calls events JSON", answers: framed("application/json", "data: %s\n\n"), beyond: true},
	{name: "starts JSON with a byte-order mark", answers: framed("application/json", "\uFEFF%s")},
	{name: "answers in a batch", answers: framed("application/json", "["+logLine+",%s]")},
	// https://github.com/zhu1090093659/deepseek-pp/pull/471
	{name: "ends lines with CRLF", answers: framed(eventStream, "\uFEFF: hi\r\nevent: message\r\ndata: %s\r\n\r\n")},
	{name: "ends lines with CR", answers: framed(eventStream, "event: message\rdata: %s\r\r: end\r")},
	// https://github.com/modelcontextprotocol/servers/issues/3267
	{name: "sends other events first", answers: framed(eventStream, "id: 1\ndata:\n\nevent: ping\ndata: 1\n\ndata: %s\n\n")},
	{name: "leaves its streams open", answers: func(v visit) bool {
		return v.isRequest() && v.events("data: "+v.response()+"\n\n") && v.hang()
	}},
	{name: "turns ids into strings", answers: func(v visit) bool {
		id := v.message.Get("id").Raw
		return v.isRequest() && v.json(strings.Replace(v.response(), id+",", `"`+id+`",`, 1))
	}},
	// https://github.com/UsefulSoftwareCo/executor/pull/1399
	{name: "always uses gzip", answers: compressed("gzip", gzip.NewWriter)},
	{name: "always uses deflate", answers: compressed("deflate", zlib.NewWriter)},
	{name: "always uses Brotli", answers: compressed("br", brotli.NewWriter)},

	// https://github.com/ai-ecoverse/slicc/pull/3350
	{name: "never answers an unknown method", answers: unknown(visit.hang)},
	// https://github.com/modelcontextprotocol/go-sdk/pull/1014
	{name: "hangs up on an unknown method", answers: unknown(func(visit) bool { panic(http.ErrAbortHandler) })},
	// https://github.com/stacklok/toolhive/pull/6001
	{name: "fails on an unknown method", answers: unknown(func(v visit) bool { return v.send(500, "text/html", "<p>") })},
	{name: "forbids an unknown method", answers: unknown(func(v visit) bool { return v.send(401, "", "") })},
	{name: "only accepts an unknown method", answers: unknown(func(v visit) bool { return v.send(202, "", "") })},
	// https://github.com/MayDay-wpf/snow-app/issues/19
	{name: "restarts after an unknown method", answers: func(v visit) bool {
		if v.flag.Swap(!v.isKnown()) || !v.isKnown() {
			panic(http.ErrAbortHandler)
		}
		return false
	}},
	// https://github.com/kentcdodds/kody/pull/2159
	{name: "claims the stateless revision, and lists nothing in it", answers: func(v visit) bool {
		return v.method == "server/discover" && v.json(v.result(`{"supportedVersions":["2026-07-28"],"capabilities":{"tools":{}}}`))
	}},

	{name: "speaks the very first revision", answers: hello(strings.Replace(oddHello, "2025-06-18", "2024-10-07", 1))},
	{name: "says nothing of itself", answers: hello(`{"protocolVersion":"2025-03-26"}`), beyond: true},
	{name: "speaks an unknown revision", answers: hello(`{"protocolVersion":"1.0"}`), beyond: true, refused: `revision "1.0"`},
	// https://github.com/Graylog2/graylog2-server/issues/24701
	{name: "refuses newer revisions", beyond: true, answers: func(v visit) bool {
		offered := v.message.Get("params.protocolVersion").Str
		return offered > "2025-03-26" && v.send(400, "application/json", v.refusal(-32602, "Unsupported protocol version"))
	}},
	{name: "ends its list with an empty cursor", answers: listing(`,"nextCursor":""`)},
	{name: "has a cursor that never advances", answers: listing(`,"nextCursor":"same"`)},

	// https://github.com/modelcontextprotocol/go-sdk/pull/736
	{name: "answers GET with a page", answers: get(func(v visit) bool { return v.send(200, "text/html", "<p>") })},
	{name: "answers GET with 404", answers: get(func(v visit) bool { return v.send(404, "", "") })},
	{name: "answers GET with 400", answers: get(func(v visit) bool { return v.send(400, "", "no session") })},
	{name: "never answers GET", answers: get(visit.hang)},
	{name: "answers on the stream of the GET", oneClient: true, answers: func(v visit) bool {
		if strings.HasPrefix(v.method, "tools/") {
			v.pushed <- v.response()
			return v.send(202, "", "")
		}
		return v.method == "GET" && v.hold(": open\n\n")
	}},
	{name: "is polled, through a proxy that fails every other time", answers: polledOnce},
	{name: "is polled, without a session", ownSessions: true, answers: func(v visit) bool {
		return polledOnce(v) || v.isRequest() && v.json(v.response()) || v.r.Method == http.MethodPost && v.send(202, "", "")
	}},

	{name: "names the session only after initialize", ownSessions: true, answers: func(v visit) bool {
		return v.method == "initialize" && v.json(v.response()) ||
			v.method == "notifications/initialized" && v.send(202, "", "", "Mcp-Session-Id", v.sessionID())
	}},
	{name: "renames the session at each call", oneClient: true, answers: func(v visit) bool {
		if v.method != "tools/call" || v.forgotten() {
			return false
		}
		v.session.Add(1)
		return v.json(v.response(), "Mcp-Session-Id", v.sessionID())
	}},
	// https://github.com/DAWNCR0W/affine-mcp-server/issues/301
	{name: "reports a lost session with 400", answers: forgets(400, "Bad Request: No valid session ID"), beyond: true},
	// https://github.com/modelcontextprotocol/rust-sdk/issues/559
	{name: "reports a lost session with 401", answers: forgets(401, "Unauthorized: Session not found"), beyond: true},
	// https://github.com/markmhendrickson/neotoma/issues/1923
	{name: "reports a lost session with 503", answers: forgets(503, "Unknown session"), beyond: true, loses: "may have run"},
	// https://github.com/sparfenyuk/mcp-proxy/issues/149
	{name: "fails on a lost session", answers: forgets(500, "Internal Server Error"), beyond: true, loses: "may have run"},
	// https://github.com/zoedsoupe/anubis-mcp/issues/89
	{name: "reports a lost session with 200", answers: forgets(200, "Server not initialized"), beyond: true, loses: "initialized"},
	{name: "runs a call and then says that the session is lost", beyond: true, loses: "may have run", answers: func(v visit) bool {
		if v.message.Get("params.arguments.n").Int() == 2 && !v.flag.Swap(true) {
			v.response()
			v.session.Add(1)
		}
		return v.method != "initialize" && v.forgotten() && v.send(502, "text/plain", "session terminated")
	}},

	// https://github.com/geelen/mcp-remote/issues/168
	{name: "is behind a balancer with cookies", oneClient: true, beyond: true, answers: func(v visit) bool {
		replica := fmt.Sprint(v.turn.Add(1))
		if cookie, err := v.r.Cookie("LB"); err == nil {
			replica = cookie.Value
		}
		http.SetCookie(v.w, &http.Cookie{Name: "LB", Value: replica, Path: "/inner", MaxAge: 600})
		if v.method == "initialize" {
			v.session.Store(int32(gjson.Parse(replica).Int()))
		}
		return v.method != "initialize" && "s"+replica != v.sessionID() && v.send(404, "", "")
	}},
	{name: "redirects to a slash", answers: redirects(func(visit) string { return "/mcp/" })},
	// https://github.com/tdeckers/openhab-mcp/issues/13
	{name: "redirects from TLS to its plain port", tls: true, beyond: true,
		answers: redirects(func(v visit) string { return v.elsewhere + "/mcp/" })},
	{name: "redirects to another origin", beyond: true, refused: "redirects to http://",
		answers: redirects(func(v visit) string { return v.elsewhere + "/mcp" })},
	{name: "redirects away from TLS", tls: true, beyond: true, refused: "an address without TLS",
		answers: redirects(func(v visit) string { return v.elsewhere + "/mcp" })},

	{name: "speaks SSE", announces: "/app/messages"},
	{name: "speaks SSE, where the entry says http", announces: "messages", untyped: true, beyond: true},
	// https://github.com/modelcontextprotocol/python-sdk/issues/412
	{name: "announces a path without its prefix", announces: "/messages", beyond: true},
	// https://github.com/apache/apisix/issues/12138
	{name: "announces a plain address behind TLS", announces: "ELSEWHERE/app/messages", tls: true, beyond: true},
	{name: "announces a path that is not served", announces: "/nowhere", beyond: true, refused: "/nowhere for messages"},
	{name: "never answers the POST of an SSE request", announces: "/app/messages", answers: func(v visit) bool {
		if v.isRequest() {
			v.pushed <- v.response()
		}
		return v.isRequest() && v.hang()
	}},

	{name: "prints banners and logs on stdout", child: "banners"},
	// https://github.com/github/copilot-cli/issues/4809
	{name: "exits on an unknown method", child: "exits"},
	{name: "refuses newer revisions on stdio", child: "older", beyond: true},
}

const (
	eventStream = "text/event-stream"
	logLine     = `{"jsonrpc":"2.0","method":"notifications/message","params":{"level":"info","data":"working"}}`
)

func notified(status int, kind, body string) func(visit) bool {
	return func(v visit) bool { return strings.HasPrefix(v.method, "notifications/") && v.send(status, kind, body) }
}

func framed(kind, format string) func(visit) bool {
	return func(v visit) bool { return v.isRequest() && v.send(200, kind, fmt.Sprintf(format, v.response())) }
}

func compressed[W io.WriteCloser](encoding string, open func(io.Writer) W) func(visit) bool {
	return func(v visit) bool {
		if !v.isRequest() {
			return false
		}
		var body strings.Builder
		w := open(&body)
		_, _ = io.WriteString(w, v.response())
		_ = w.Close()
		return v.json(body.String(), "Content-Encoding", encoding)
	}
}

func unknown(answer func(visit) bool) func(visit) bool {
	return func(v visit) bool { return !v.isKnown() && answer(v) }
}

func get(answer func(visit) bool) func(visit) bool {
	return func(v visit) bool { return v.method == "GET" && answer(v) }
}

func hello(result string) func(visit) bool {
	return func(v visit) bool { return v.method == "initialize" && v.json(v.result(result)) }
}

func listing(more string) func(visit) bool {
	return func(v visit) bool { return v.method == "tools/list" && v.json(v.result("{"+oddTools+more+"}")) }
}

func redirects(to func(visit) string) func(visit) bool {
	return func(v visit) bool { return v.r.URL.Path == "/mcp" && v.send(307, "", "", "Location", to(v)) }
}

// forgets restarts after the first call.
func forgets(status int, words string) func(visit) bool {
	return func(v visit) bool {
		if len(v.runs()) == 1 {
			v.session.Store(1)
		}
		if status == http.StatusOK {
			return v.forgotten() && v.json(v.refusal(-32002, words))
		}
		return v.forgotten() && v.send(status, "text/plain", words)
	}
}

func polledOnce(v visit) bool {
	switch {
	case v.method == "tools/call":
		v.pushed <- v.response()
		return v.events("id: 1\nretry: 10\ndata:\n\n")
	case v.r.Header.Get("Last-Event-ID") != "1":
		return false
	case v.turn.Add(1)%2 == 1:
		return v.send(503, "text/plain", "no healthy upstream")
	}
	return v.events("id: 2\ndata: " + <-v.pushed + "\n\n")
}
