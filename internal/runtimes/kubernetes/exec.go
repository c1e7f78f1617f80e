package kubernetes

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/streaming/pkg/httpstream"

	"github.com/sluice-run/sluice/internal/runtimes/worker"
)

// exec runs a Sluice subcommand in the Pod.
func (p *pod) exec(ctx context.Context, stdin io.Reader, stdout io.Writer, args ...string) error {
	r := p.runtime
	url := r.core.RESTClient().Post().Namespace(r.Namespace).Resource("pods").Name(p.name).SubResource("exec").
		VersionedParams(&corev1.PodExecOptions{
			Container: workerContainer, Command: append([]string{p.program}, args...), Stdin: stdin != nil, Stdout: true, Stderr: true,
		}, scheme.ParameterCodec).URL()
	// Try both protocols, as kubectl does: some proxies pass only WebSockets, and servers before 1.30 support only SPDY.
	sockets, err := remotecommand.NewWebSocketExecutor(r.config, http.MethodGet, url.String())
	if err != nil {
		return err
	}
	spdy, err := remotecommand.NewSPDYExecutor(r.config, http.MethodPost, url)
	if err != nil {
		return err
	}
	executor, err := remotecommand.NewFallbackExecutor(sockets, spdy, func(err error) bool {
		return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err)
	})
	if err != nil {
		return err
	}
	var stderr worker.Stderr
	if err := executor.StreamWithContext(ctx, remotecommand.StreamOptions{Stdin: stdin, Stdout: stdout, Stderr: &stderr}); err != nil {
		return stderr.Explain(err)
	}
	return nil
}

// session is one worker process in a Pod. Another can follow it in the same Pod, so a timeout doesn't need a new Pod.
type session struct {
	*io.PipeReader
	*io.PipeWriter
	pod *pod

	// responses is the write end of PipeReader.
	responses *io.PipeWriter
	hasOutput atomic.Bool
	done      chan struct{}
	exitErr   error
}

func (p *pod) startWorker(context.Context) (worker.Connection, error) {
	s := &session{pod: p, done: make(chan struct{})}
	var units *io.PipeReader
	units, s.PipeWriter = io.Pipe()
	s.PipeReader, s.responses = io.Pipe()
	go func() {
		defer close(s.done)
		s.exitErr = p.exec(p.ctx, units, responseWriter{s}, "worker")
		if !s.hasOutput.Load() {
			p.endAfterFailedStart(cmp.Or(s.exitErr, io.EOF))
		}
		_, _ = units.Close(), s.responses.Close()
	}()
	return s, nil
}

// responseWriter keeps accepting a stopped worker's output, so that the stream stays open until the worker has exited.
type responseWriter struct{ *session }

func (w responseWriter) Write(data []byte) (int, error) {
	if len(data) > 0 {
		w.hasOutput.Store(true)
		_, _ = w.responses.Write(data)
	}
	return len(data), nil
}

// Stop closes the worker's stdin, which makes it exit. An exec can't be signaled, so if the worker hangs, its Pod is deleted.
func (s *session) Stop() error {
	_, _ = s.PipeWriter.Close(), s.PipeReader.Close()
	kill := time.AfterFunc(10*time.Second, func() { s.pod.end(fmt.Errorf("%w: its worker would not stop", errLost)) })
	defer kill.Stop()
	<-s.done
	return s.exitErr
}
