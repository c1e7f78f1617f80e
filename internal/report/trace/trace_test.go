package trace

import (
	"encoding/hex"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/sluice-run/sluice/internal/report"
)

func TestSpansJoinTheTraceInTRACEPARENT(t *testing.T) {
	const traceID = "0af7651916cd43dd8448eb211c80319c"
	bodies := make(chan []byte, 10)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		bodies <- body
	}))
	defer server.Close()
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", server.URL)
	t.Setenv("TRACEPARENT", "00-"+traceID+"-b7ad6b7169203331-01")

	now := time.Now()
	tasks := []report.Task{{Name: "manifests", Kind: "render", Status: report.Succeeded, Started: now, Seconds: 1}, {Name: "unstarted", Status: report.Off}}
	if err := Send(t.Context(), Run{Command: "sluice check", Started: now, Report: &report.Report{Tasks: tasks}}); err != nil {
		t.Fatal(err)
	}
	var request collector.ExportTraceServiceRequest
	if err := proto.Unmarshal(<-bodies, &request); err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, span := range request.GetResourceSpans()[0].GetScopeSpans()[0].GetSpans() {
		got = append(got, span.GetName()+" "+hex.EncodeToString(span.GetTraceId()))
	}
	slices.Sort(got)
	if want := []string{"sluice check " + traceID, "task.manifests " + traceID}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
