package dagger

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/sluice-run/sluice/internal/runtimes/worker"
)

// session is one connection to an engine, which is as long as an id is good for.
type session struct {
	Port  int    `json:"port"`
	Token string `json:"session_token"`

	client *http.Client
	// program is nil under `dagger run`, which owns the session.
	program worker.Connection
}

// connect joins the session of `dagger run`, or else starts one.
func connect(ctx context.Context) (*session, error) {
	// No proxy: the token is for loopback.
	s := &session{client: &http.Client{Transport: &http.Transport{}}}
	if port := os.Getenv("DAGGER_SESSION_PORT"); port != "" {
		var err error
		if s.Port, err = strconv.Atoi(port); err != nil {
			return nil, fmt.Errorf("DAGGER_SESSION_PORT is %q, which is no port", port)
		}
		s.Token = os.Getenv("DAGGER_SESSION_TOKEN")
		return s, nil
	}
	// It ends when its input closes, so it doesn't outlive a run that is killed.
	program, err := worker.StartProcess(exec.Command("dagger", "session", "--silent"), 10*time.Second)
	if err != nil {
		return nil, fmt.Errorf("%w; install Dagger %s or later", err, oldestEngine)
	}
	line, err := worker.Detached(ctx, func() ([]byte, error) { return bufio.NewReader(program).ReadBytes('\n') })
	if err == nil {
		err = json.Unmarshal(line, s)
	}
	if err != nil {
		return nil, fmt.Errorf("dagger session did not start: %w", cmp.Or(program.Stop(), err))
	}
	s.program = program
	return s, nil
}

func (s *session) close() {
	s.client.CloseIdleConnections()
	if s.program != nil {
		_ = s.program.Stop()
	}
}

// engineError is an error of GraphQL's.
type engineError struct {
	Message    string
	Extensions struct {
		Type   string `json:"_type"`
		Stderr string
	}
}

func (e *engineError) Error() string {
	return strings.Join(strings.Fields(e.Message+" "+e.Extensions.Stderr), " ")
}

// isExec reports whether a command ran and failed, as against the engine or the query.
func (e *engineError) isExec() bool { return e.Extensions.Type == "EXEC_ERROR" }

// get returns the string at the end of a chain.
func (s *session) get(ctx context.Context, c chain) (text string, err error) {
	value, err := s.post(ctx, c.String())
	if err != nil {
		return "", err
	}
	for _, link := range c {
		var fields map[string]json.RawMessage
		if err := json.Unmarshal(value, &fields); err != nil {
			return "", fmt.Errorf("the engine's answer lacks %s: %w", link.name, err)
		}
		value = fields[link.name]
	}
	err = json.Unmarshal(value, &text)
	return text, err
}

func (s *session) post(ctx context.Context, query string) (json.RawMessage, error) {
	body, err := json.Marshal(map[string]string{"query": query})
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, fmt.Sprintf("http://127.0.0.1:%d/query", s.Port), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.SetBasicAuth(s.Token, "")
	response, err := s.client.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return nil, fmt.Errorf("the Dagger engine doesn't answer: %w", failed.Err)
	} else if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	var answer struct {
		Data   json.RawMessage
		Errors []*engineError
	}
	err = json.NewDecoder(io.LimitReader(response.Body, 64<<20)).Decode(&answer)
	switch {
	case len(answer.Errors) > 0 && answer.Errors[0] != nil:
		return nil, answer.Errors[0]
	case response.StatusCode != http.StatusOK:
		return nil, fmt.Errorf("the Dagger engine answered %s", response.Status)
	}
	return answer.Data, err
}
