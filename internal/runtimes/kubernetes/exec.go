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

// exec runs a command of Sluice's in the Pod.
func (p *pod) exec(ctx context.Context, stdin io.Reader, stdout io.Writer, args ...string) error {
	r := p.runtime
	url := r.core.RESTClient().Post().Namespace(r.Namespace).Resource("pods").Name(p.name).SubResource("exec").
		VersionedParams(&corev1.PodExecOptions{
			Container: workerContainer, Command: append([]string{p.program}, args...), Stdin: stdin != nil, Stdout: true, Stderr: true,
		}, scheme.ParameterCodec).URL()
	// As for kubectl: some proxies pass only WebSockets, and servers before 1.30 speak only SPDY.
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

// session is one worker. Another can follow it in the same Pod, so a timeout costs no new one.
type session struct {
	*io.PipeReader
	*io.PipeWriter
	pod *pod

	// answers is the far end of the PipeReader.
	answers *io.PipeWriter
	spoke   atomic.Bool
	done    chan struct{}
	ending  error
}

func (p *pod) startWorker(context.Context) (worker.Connection, error) {
	s := &session{pod: p, done: make(chan struct{})}
	var units *io.PipeReader
	units, s.PipeWriter = io.Pipe()
	s.PipeReader, s.answers = io.Pipe()
	go func() {
		defer close(s.done)
		s.ending = p.exec(p.ctx, units, answerer{s}, "worker")
		if !s.spoke.Load() {
			p.lose(cmp.Or(s.ending, io.EOF))
		}
		_, _ = units.Close(), s.answers.Close()
	}()
	return s, nil
}

// answerer goes on taking what a stopped worker writes, so that the stream lasts until that has exited.
type answerer struct{ *session }

func (a answerer) Write(data []byte) (int, error) {
	if len(data) > 0 {
		a.spoke.Store(true)
		_, _ = a.answers.Write(data)
	}
	return len(data), nil
}

// Stop closes the worker's input, which ends it. There is no way to signal an exec, so one that stays takes its Pod with it.
func (s *session) Stop() error {
	_, _ = s.PipeWriter.Close(), s.PipeReader.Close()
	kill := time.AfterFunc(10*time.Second, func() { s.pod.end(fmt.Errorf("%w: its worker would not stop", errLost)) })
	defer kill.Stop()
	<-s.done
	return s.ending
}
