package worker

import (
	"context"
	"errors"
	"io"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"time"
)

// Command starts each worker as a child process, which must call Serve.
func Command(command ...string) Start {
	return func(context.Context) (Connection, error) {
		return StartProcess(exec.Command(command[0], command[1:]...), 0)
	}
}

// StartProcess starts a worker, or a program that relays to one. Stop waits for up to grace before it kills the process.
func StartProcess(cmd *exec.Cmd, grace time.Duration) (Connection, error) {
	p := &process{cmd: cmd, grace: grace}
	cmd.Stderr, cmd.WaitDelay = &p.stderr, time.Second
	var err error
	if p.WriteCloser, err = cmd.StdinPipe(); err != nil {
		return nil, err
	}
	if p.Reader, err = cmd.StdoutPipe(); err != nil {
		return nil, err
	}
	return p, cmd.Start()
}

type process struct {
	io.Reader
	io.WriteCloser
	cmd    *exec.Cmd
	grace  time.Duration
	stderr Stderr
}

func (p *process) Stop() error {
	// If the command is a wrapper, closing stdin is what ends the worker behind it. An error means that it has already exited.
	_ = p.Close()
	kill := time.AfterFunc(p.grace, func() { _ = p.cmd.Process.Kill() })
	defer kill.Stop()
	return p.stderr.Explain(p.cmd.Wait())
}

// Stderr keeps the first 4 KiB that a worker writes to stderr.
type Stderr struct {
	mu   sync.Mutex
	text []byte
}

func (s *Stderr) Write(text []byte) (int, error) {
	const limit = 4096
	s.mu.Lock()
	defer s.mu.Unlock()
	s.text = append(s.text, text[:min(len(text), limit-len(s.text))]...)
	return len(text), nil
}

var fatalLine = regexp.MustCompile(`(?m)^(?:fatal error|panic): (.*)$`)

// Explain returns why the worker exited: its panic message or other stderr output if there is any, and otherwise status.
func (s *Stderr) Explain(status error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if match := fatalLine.FindSubmatch(s.text); match != nil {
		return errors.New(string(match[1]))
	}
	if words := strings.Fields(string(s.text)); len(words) > 0 {
		return errors.New(strings.Join(words, " "))
	}
	return status
}
