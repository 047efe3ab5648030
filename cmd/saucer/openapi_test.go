package main

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/mark3labs/mcp-go/mcp"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/door/httpdoor"
	"github.com/saucer-mcp/saucer/internal/door/mcpdoor"
	"github.com/saucer-mcp/saucer/internal/door/watchdoor"
	"github.com/saucer-mcp/saucer/internal/listener/token"
	"github.com/saucer-mcp/saucer/internal/mcp/frame"
	"github.com/saucer-mcp/saucer/internal/mcp/mcptest"
	"github.com/saucer-mcp/saucer/internal/mcp/watch"
	"github.com/saucer-mcp/saucer/internal/servers/toolkit"
)

// described talks to a router, and holds each exchange against the description.
type described struct {
	spec   *openapi3.T
	url    string
	header http.Header
	// unused are the operations that have not succeeded yet.
	unused map[string]bool
}

func loadDescription() *openapi3.T {
	GinkgoHelper()
	spec, err := openapi3.NewLoader().LoadFromFile("../../docs/reference/openapi.yaml")
	Expect(err).NotTo(HaveOccurred())
	Expect(spec.Validate(context.Background())).To(Succeed())
	// Clients must bear with new fields, but here one that is not described is a fault.
	for _, schema := range spec.Components.Schemas {
		if schema.Value.AdditionalProperties.Has == nil {
			schema.Value.AdditionalProperties.Has = new(false)
		}
	}
	return spec
}

var pathValues = map[string]string{
	"agent": "Painter", "root": "attic", "key": "first", "namespace": "Disk", "path": "a.txt", "name": "run-7",
	"id": "", "n": "0",
}

// send expects the description to allow the request, unless the router is to call it malformed.
func (d *described) send(status int, method, target, body string) *http.Response {
	GinkgoHelper()
	path, _, _ := strings.Cut(target, "?")
	target = strings.NewReplacer("{agent}", pathValues["agent"], "{root}", pathValues["root"], "{key}", pathValues["key"],
		"{namespace}", pathValues["namespace"], "{path}", pathValues["path"], "{name}", pathValues["name"],
		"{id}", pathValues["id"], "{n}", pathValues["n"]).
		Replace(target)
	request, err := http.NewRequest(method, d.url+target, strings.NewReader(body))
	Expect(err).NotTo(HaveOccurred())
	request.Header = d.header.Clone()
	item := d.spec.Paths.Value(path)
	input := &openapi3filter.RequestValidationInput{
		Request: request, PathParams: pathValues,
		Route: &routers.Route{Spec: d.spec, Path: path, PathItem: item, Method: method, Operation: item.GetOperation(method)},
		Options: &openapi3filter.Options{
			AuthenticationFunc: openapi3filter.NoopAuthenticationFunc, IncludeResponseStatus: true, SkipSettingDefaults: true,
		},
	}
	if err := openapi3filter.ValidateRequest(context.Background(), input); status == 400 || status == 413 {
		Expect(err).To(HaveOccurred())
	} else {
		Expect(err).NotTo(HaveOccurred())
	}

	resp, err := (&http.Client{Timeout: time.Minute}).Do(request)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(resp.Body.Close)
	Expect(resp).To(HaveHTTPStatus(status))
	if status < 300 {
		delete(d.unused, method+" "+path)
	}
	if resp.Header.Get("Content-Type") == frame.EventStream {
		Expect(input.Route.Operation.Responses.Status(status).Value.Content).To(HaveKey(frame.EventStream))
		return resp
	}
	reply, err := io.ReadAll(resp.Body)
	Expect(err).NotTo(HaveOccurred())
	Expect(openapi3filter.ValidateResponse(context.Background(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: input, Status: status, Header: resp.Header, Body: io.NopCloser(bytes.NewReader(reply)), Options: input.Options,
	})).To(Succeed())
	return resp
}

func (d *described) expectEvent(events *frame.Reader, name, schema string) {
	GinkgoHelper()
	event, err := events.Event()
	Expect(err).NotTo(HaveOccurred())
	Expect(event.Name).To(Equal(name))
	var data map[string]any
	Expect(json.Unmarshal(event.Data, &data)).To(Succeed())
	Expect(d.spec.Components.Schemas[schema].Value.VisitJSON(data)).To(Succeed())
}

// serveDesk starts a server with a screen that can be taken over, jobs, and a tool that returns a picture.
func serveDesk() (url string) {
	desk := toolkit.NewServer("desk", "")
	desk.AddTool(mcp.NewTool("look"), func(context.Context, mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return mcp.NewToolResultImage("", base64.StdEncoding.EncodeToString(smallPNG()), "image/png"), nil
	})
	offer := watch.Offer{Device: "desk", Screen: true, Pointer: watch.Mouse, Jobs: true}
	toolkit.Shows(desk, offer, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch watch.What(r.Header.Get(watch.Header)) {
		case watch.Screen:
			w.Header().Set("Content-Type", "image/png")
			w.Header().Set("ETag", `"1"`)
			_, _ = w.Write(smallPNG())
		case watch.Control:
			toolkit.Answer(w, watch.Held{Ready: true})
		case watch.Input:
			w.WriteHeader(http.StatusNoContent)
		case watch.Jobs:
			toolkit.Answer(w, watch.JobList{Jobs: []watch.Job{{ID: "1", Command: "make", Running: true}}})
		}
	}))
	ctx, stop := context.WithCancel(context.Background())
	listener, err := toolkit.ListenTCP(ctx, "127.0.0.1:0", token.Fixed("desk-token"))
	Expect(err).NotTo(HaveOccurred())
	var serving sync.WaitGroup
	serving.Go(func() { _ = toolkit.Service{All: desk}.Serve(ctx, 0, listener) }) // It fails where it cuts a stream off.
	DeferCleanup(serving.Wait)
	DeferCleanup(stop)
	return "http://" + listener.Addr().String() + "/mcp"
}

// watchDesk uses the console's routes, as a caller with both rights.
//
//nolint:bodyclose // send does.
func (d *described) watchDesk() {
	pathValues["agent"], pathValues["namespace"] = "Operator", "Desk"
	defer func() { pathValues["agent"], pathValues["namespace"] = "Painter", "Disk" }()
	d.send(400, "POST", "/v1/recordings", `{}`)
	d.send(200, "POST", "/v1/recordings", `{"agent":"Operator"}`)
	events := frame.NewReader(d.send(200, "GET", "/v1/activity", "").Body, 1<<20)
	d.expectEvent(events, "overview", "Overview")
	d.expectEvent(events, "command", "Activity")
	d.send(200, "POST", "/v1/execute", `{"agent_name":"Operator","commands":[{"tool_name":"look"}]}`)
	pathValues["id"] = nextEvent(events, "command", `"images":1`, `"state":"done"`).Get("id").Str
	d.send(200, "GET", "/v1/activity/{id}", "")
	d.send(200, "GET", "/v1/activity/{id}/images/{n}", "")
	d.send(200, "POST", "/v1/activity/batch", `{"ids":["`+pathValues["id"]+`"]}`)
	d.send(422, "POST", "/v1/activity/batch", `{"ids":["other"]}`)

	d.send(200, "GET", "/v1/screens/{agent}/{namespace}", "")
	d.send(200, "GET", "/v1/jobs/{agent}/{namespace}", "")
	takeover := d.send(200, "POST", "/v1/takeovers/{agent}/{namespace}", "")
	defer takeover.Body.Close()
	pathValues["id"] = nextEvent(frame.NewReader(takeover.Body, 1<<20), "taken").Get("id").Str
	d.send(204, "POST", "/v1/takeovers/{id}", `{"events":[{"type":"move","x":1,"y":1}]}`)
	d.send(410, "GET", "/v1/activity/{id}", "")
	nextEvent(events, "command", `"takeover":true`, `"caller":"staff"`, `"server":"Desk"`)
}

var _ = Describe("docs/reference/openapi.yaml", func() {
	It("has every route, and no other", func() {
		routes := httpdoor.Routes(nil, httpdoor.Options{
			Tokens: token.Fixed("right"), Metrics: http.NotFoundHandler(),
			Routes: new(mcpdoor.Door).Routes(), Watch: watchdoor.Routes(nil, watchdoor.Options{}),
		})
		paths := map[string]bool{}
		for pattern := range routes {
			paths[strings.NewReplacer("/{$}", "", "...}", "}").Replace(pattern)] = true
		}
		Expect(loadDescription().Paths.InMatchingOrder()).To(ConsistOf(slices.Collect(maps.Keys(paths))))
	})

	It("agrees with a running router on every operation", func() {
		u, w := newUser(), newWorkshop()
		d := &described{spec: loadDescription(), unused: map[string]bool{}, header: http.Header{
			"Authorization": {"Bearer right"}, "Content-Type": {"application/json"}, "Accept": {"application/json, " + frame.EventStream},
		}}
		for path, item := range d.spec.Paths.Map() {
			for method := range item.Operations() {
				d.unused[method+" "+path] = true
			}
		}
		disk := "{namespace: Disk, type: http, url: '" + mcptest.ServeFiles(func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodPut {
				w.WriteHeader(http.StatusCreated)
			} else {
				mcptest.SendFile(w, r, "1", "text")
			}
		}) + "'}"
		_, runner := startPool()
		file := w.file() + runner + "Empty:\nClerk: {default: {action: [" + disk + "]}}\nTwice: {default: {action: [" +
			"{namespace: Missing, type: local}, {namespace: A, type: http, url: '" + w.URL + "'}, {namespace: B, type: http, url: '" + w.URL + "'}]}}"
		file += "\nOperator: {default: {action: [{namespace: Desk, type: http, auth: desk-token, url: '" + serveDesk() + "'}]}}"
		callers := "console: {takeOver: [staff]}\ncallers:\n" + staffCaller + "- {name: ide, oidc: {issuer: 'http://127.0.0.1:1', audience: saucer}}\n"
		u.write("policy.yaml", callers)
		_, d.url = u.with("SAUCER_TOKEN=right").startRouter(file, "--policy", "policy.yaml")
		Eventually(func() int { return u.run("pod", "probe", d.url+"/readyz").Status }).Should(BeZero())

		d.send(200, "GET", "/healthz", "")
		d.send(200, "GET", "/readyz", "")
		d.send(200, "GET", "/metrics", "")
		d.send(200, "GET", "/v1/status", "")
		d.send(200, "POST", "/v1/execute", `{"agent_name":"Painter","root_name":null,"commands":[{"tool_name":"photo","call_id":"1"},
			{"tool_name":"paint","tool_type":"action","parameters":{"colour":"red"}},{"tool_name":"fail"},{"tool_name":""}]}`)
		d.send(400, "POST", "/v1/execute", `{"agent_name":"Painter","commands":[{"tool_name":"photo","params":{}}]}`)
		d.send(404, "POST", "/v1/execute", `{"agent_name":"Nobody","commands":[]}`)
		d.send(413, "POST", "/v1/execute", `{"agent_name":"Painter","commands":[`+strings.Repeat(`{"tool_name":""},`, 1000)+`{"tool_name":""}]}`)

		d.send(400, "POST", "/v1/execute", `{"agent_name":"Runner","lease":"pod:a","commands":[]}`)
		d.send(200, "POST", "/v1/execute", `{"agent_name":"Runner","lease":"run-7","commands":[{"tool_name":"hostname"}]}`)
		d.send(200, "GET", "/v1/leases", "")
		d.send(400, "GET", "/v1/leases?lease=-", "")
		d.send(204, "DELETE", "/v1/leases/{name}", "")
		d.send(404, "DELETE", "/v1/leases/{name}", "")

		const photo = `{"agent_name":"Painter","commands":[{"tool_name":"photo"}]}`
		d.send(404, "GET", "/v1/batches/{key}", "")
		d.header.Set("Idempotency-Key", pathValues["key"])
		d.header.Set("Saucer-Router", "another")
		d.send(412, "POST", "/v1/execute", photo)
		d.header.Del("Saucer-Router")
		d.header.Set("Prefer", "respond-async")
		d.send(202, "POST", "/v1/execute", photo)
		d.header.Del("Prefer")
		d.send(200, "POST", "/v1/execute", photo)
		d.send(422, "POST", "/v1/execute", `{"agent_name":"Painter","commands":[]}`)
		d.send(200, "GET", "/v1/batches/{key}?wait=30s", "")
		d.send(200, "DELETE", "/v1/batches/{key}", "")
		d.send(204, "DELETE", "/v1/batches/{key}?forget=true", "")
		d.send(410, "POST", "/v1/execute", photo)
		d.header.Del("Idempotency-Key")

		events := frame.NewReader(d.send(200, "POST", "/v1/execute", `{"agent_name":"Painter","commands":[{"tool_name":"slow"}]}`).Body, 1<<20)
		d.expectEvent(events, "progress", "Progress")
		close(w.finish)
		d.expectEvent(events, "results", "Results")

		const initialize = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{}}}`
		for _, computer := range []string{"/{agent}", "/{agent}/{root}"} {
			d.header.Set("Mcp-Session-Id", d.send(200, "POST", "/mcp"+computer, initialize).Header.Get("Mcp-Session-Id"))
			d.send(202, "POST", "/mcp"+computer, `{"jsonrpc":"2.0","method":"notifications/initialized"}`)
			d.send(200, "GET", "/mcp"+computer, "")
			d.send(200, "DELETE", "/mcp"+computer, "")
			d.send(404, "GET", "/mcp"+computer, "")
			d.header.Del("Mcp-Session-Id")

			events := frame.NewReader(d.send(200, "GET", "/sse"+computer, "").Body, 1<<20)
			endpoint, err := events.Event()
			Expect(err).NotTo(HaveOccurred())
			_, query, _ := strings.Cut(string(endpoint.Data), "?")
			d.send(202, "POST", "/sse"+computer+"?"+query, initialize)
			d.expectEvent(events, "message", "Message")
		}

		const files = "/v1/files/{agent}/{namespace}/{path}"
		d.send(404, "GET", files, "")
		pathValues["agent"] = "Clerk"
		d.send(201, "PUT", files, `"text"`)
		d.send(200, "HEAD", files, "")
		d.send(200, "GET", files, "")
		pathValues["agent"] = "Painter"

		d.send(200, "GET", "/.well-known/oauth-protected-resource", "")
		d.send(200, "GET", "/.well-known/oauth-protected-resource/{path}", "")
		d.header.Set("Authorization", "Bearer the-long-token-of-staff")
		d.watchDesk()
		d.header.Set("Authorization", "Bearer right")
		r := ruled{observed{url: d.url}}
		u.write("policy.yaml", callers+ciCaller+"rules: [{when: 'true', action: Ask, approvers: [staff]}]")
		Eventually(func() string { return r.ask("ci", "GET", "/v1/status", "") }).Should(HavePrefix("200"))
		asked := r.begin("ci", "POST", "/v1/execute", photo)
		pathValues["id"] = r.waiting().Get("id").Str
		d.send(403, "POST", "/v1/approvals/{id}", `{"approve":true}`)
		d.header.Set("Authorization", "Bearer the-long-token-of-staff")
		d.send(200, "GET", "/v1/approvals", "")
		watched := nextEvent(frame.NewReader(d.send(200, "GET", "/v1/activity", "").Body, 1<<20), "approvals", "arguments_text")
		Expect(d.spec.Components.Schemas["WatchedApprovals"].Value.VisitJSON(watched.Value())).To(Succeed())
		d.send(400, "POST", "/v1/approvals/{id}", `{}`)
		d.send(204, "POST", "/v1/approvals/{id}", `{"approve":false,"reason":"not now"}`)
		d.send(404, "POST", "/v1/approvals/{id}", `{"approve":true}`)
		Eventually(asked).Should(Receive(ContainSubstring("not now")))
		Expect(d.unused).To(BeEmpty())

		d.header.Del("Authorization")
		d.send(200, "GET", "/healthz", "")
		d.send(200, "GET", "/metrics", "")
		d.send(401, "GET", "/v1/status", "")
		d.send(401, "GET", "/v1/leases", "")
		d.send(401, "DELETE", "/v1/leases/{name}", "")
		d.send(401, "POST", "/mcp/{agent}", initialize)
	})
})
