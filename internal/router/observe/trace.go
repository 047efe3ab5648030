package observe

import (
	"context"
	"log/slog"
	"strings"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/saucer-mcp/saucer/internal/router"
	"github.com/saucer-mcp/saucer/internal/version"
)

// maxStateBytes is as much of a tracestate as W3C asks to be passed on.
const maxStateBytes = 512

// carrier is a trace context as the propagator reads and writes it.
type carrier router.Trace

func (*carrier) Keys() []string { return nil }

func (c *carrier) Get(key string) string { return *c.field(key) }

func (c *carrier) Set(key, value string) { *c.field(key) = value }

func (c *carrier) field(key string) *string {
	if key == "traceparent" {
		return &c.Parent
	}
	return &c.State
}

func extract(from router.Trace) context.Context {
	if from.Parent == "" {
		return context.Background()
	}
	c := carrier(from)
	if len(c.State) > maxStateBytes {
		c.State = ""
	}
	c.State = strings.Clone(c.State) // A span must not keep a whole request in memory.
	return propagation.TraceContext{}.Extract(context.Background(), &c)
}

func inject(ctx context.Context, c *carrier) router.Trace {
	propagation.TraceContext{}.Inject(ctx, c)
	return router.Trace(*c)
}

// wellFormed returns what is valid of a caller's trace context, and so fit for a header.
func wellFormed(from router.Trace) router.Trace {
	if from.Parent == "" {
		return router.Trace{}
	}
	return inject(extract(from), &carrier{})
}

// traceID takes a well-formed context.
func traceID(t router.Trace) string {
	_, rest, _ := strings.Cut(t.Parent, "-")
	id, _, _ := strings.Cut(rest, "-")
	return id
}

type tracer struct {
	provider *sdk.TracerProvider
	tracer   trace.Tracer
}

// newTracer returns nil where no variable asks for traces.
func newTracer() *tracer {
	if !tracesWanted() {
		return nil
	}
	exporter, err := newExporter()
	if err != nil {
		// The variables may be meant for the program that launched the router, so they do not stop it.
		slog.Error("exporting no traces", "cause", err)
		return nil
	}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { slog.Warn("tracing failed", "cause", err) }))
	described, err := resource.New(context.Background(), resource.WithTelemetrySDK(),
		resource.WithAttributes(attribute.String("service.name", "saucer-router"), attribute.String("service.version", version.String())),
		resource.WithFromEnv())
	if err != nil {
		otel.Handle(err) // The attributes that could be read are there.
	}
	provider := sdk.NewTracerProvider(sdk.WithResource(described), sdk.WithBatcher(exporter))
	return &tracer{provider, provider.Tracer(scope)}
}

func (t *tracer) close(ctx context.Context) {
	if err := t.provider.Shutdown(ctx); err != nil {
		otel.Handle(err)
	}
}

// span is one command's router.Recorder.
type span struct {
	trace.Span
	observer *Observer
	onward   carrier
}

var asClient = []trace.SpanStartOption{trace.WithSpanKind(trace.SpanKindClient)}

func (t *tracer) start(r *router.Record) (router.Trace, *span) {
	ctx, started := t.tracer.Start(extract(r.Caller.Trace), string(r.Method), asClient...) //nolint:spancheck // Record ends it.
	s := &span{Span: started}
	return inject(ctx, &s.onward), s
}

// Record names things as OpenTelemetry's conventions for MCP do. A span waits for its export, so it
// keeps copies: the record's texts may be parts of a large request.
func (s *span) Record(r *router.Record) {
	s.observer.record(r, router.Trace(s.onward))
	if s.IsRecording() {
		tool := ""
		if r.Tool != "" && r.Tool != string(r.Method) {
			tool = strings.Clone(cut(r.Tool, maxToolBytes))
			s.SetName(string(r.Method) + " " + tool)
		}
		attributes := append(make([]attribute.KeyValue, 0, 8),
			attribute.String("saucer.command.id", r.ID),
			attribute.String("mcp.method.name", string(r.Method)), attribute.String("gen_ai.tool.name", tool),
			attribute.String("saucer.agent", r.Agent), attribute.String("saucer.server", r.Server),
			attribute.String("saucer.door", string(r.Caller.Door)), attribute.String("saucer.status", string(r.Status)))
		if r.Status == router.Failure {
			attributes = append(attributes, attribute.String("error.type", string(r.Reason)))
			s.SetStatus(codes.Error, string(r.Reason))
		}
		s.SetAttributes(attributes...)
	}
	s.End()
}
