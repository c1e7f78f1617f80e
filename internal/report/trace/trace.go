// Package trace sends a finished run to an OpenTelemetry collector, configured by the standard OTEL_* environment variables.
package trace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/sluice-run/sluice/internal/report"
	"github.com/sluice-run/sluice/internal/task"
)

// Run is the data to send. It becomes one span for the command, and one for each task that ran.
type Run struct {
	Command, Version, Commit string
	Started                  time.Time
	Report                   *report.Report
}

// sendTimeout limits how long an unreachable collector can delay a run.
const sendTimeout = 5 * time.Second

// Send exports the run. It does nothing unless the environment sets an OTLP endpoint or OTEL_TRACES_EXPORTER.
func Send(ctx context.Context, run Run) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), sendTimeout)
	defer cancel()
	exporter, err := newExporter(ctx)
	if exporter == nil || err != nil {
		return err
	}
	service, err := resource.New(ctx,
		resource.WithAttributes(attribute.String("service.name", "sluice"), attribute.String("service.version", run.Version)), resource.WithFromEnv())
	if err != nil {
		return err
	}
	provider := sdk.NewTracerProvider(sdk.WithBatcher(exporter), sdk.WithResource(service))
	parent := propagation.MapCarrier{"traceparent": os.Getenv("TRACEPARENT"), "tracestate": os.Getenv("TRACESTATE")}
	run.record(propagation.TraceContext{}.Extract(ctx, parent), provider.Tracer("github.com/sluice-run/sluice"))
	return cmp.Or(provider.ForceFlush(ctx), provider.Shutdown(ctx))
}

func newExporter(ctx context.Context) (sdk.SpanExporter, error) {
	setting := func(name string) string {
		return cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_"+name), os.Getenv("OTEL_EXPORTER_OTLP_"+name))
	}
	switch kind := os.Getenv("OTEL_TRACES_EXPORTER"); {
	case kind == "none" || kind+setting("ENDPOINT") == "" || strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true"):
		return nil, nil
	case kind != "" && kind != "otlp":
		return nil, errors.New("OTEL_TRACES_EXPORTER must be otlp or none")
	}
	switch protocol := cmp.Or(setting("PROTOCOL"), "http/protobuf"); protocol {
	case "http/protobuf":
		return otlptracehttp.New(ctx)
	case "grpc":
		return otlptracegrpc.New(ctx)
	default:
		return nil, fmt.Errorf("the OTLP protocol %q is not http/protobuf or grpc", protocol)
	}
}

func (r Run) record(ctx context.Context, tracer trace.Tracer) {
	ctx, root := tracer.Start(ctx, r.Command, trace.WithTimestamp(r.Started), trace.WithAttributes(attribute.String("vcs.ref.head.revision", r.Commit)))
	defer root.End()
	for _, status := range []task.Status{task.Rendered, task.Reused, task.Held, task.Removed} {
		root.SetAttributes(attribute.Int("sluice.applications."+string(status), r.Report.Count(status)))
	}
	for _, f := range r.Report.Findings {
		root.AddEvent(f.Rule, trace.WithAttributes(
			attribute.String("sluice.severity", string(f.Severity)), attribute.String("code.file.path", f.File),
			attribute.Int("code.line.number", f.Line), attribute.Int("sluice.applications", len(f.Applications))))
	}
	if r.Report.Failed() {
		root.SetStatus(codes.Error, r.Report.Totals())
	}
	for _, t := range r.Report.Tasks {
		if t.Started.IsZero() {
			continue
		}
		_, span := tracer.Start(ctx, "task."+t.Name, trace.WithTimestamp(t.Started), trace.WithAttributes(
			attribute.String("sluice.task.kind", t.Kind), attribute.String("sluice.task.status", string(t.Status))))
		if t.Status == report.Failed {
			span.SetStatus(codes.Error, t.Summary)
		}
		span.End(trace.WithTimestamp(t.Started.Add(time.Duration(t.Seconds * float64(time.Second)))))
	}
}
