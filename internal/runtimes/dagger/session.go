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
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sluice-run/sluice/internal/runtimes/worker"
)

// sessionStartLimit is as long as Dagger's SDK waits. The first session may download the engine.
const sessionStartLimit = 300 * time.Second

// session is one connection to an engine. Dagger ids are valid only within their session.
type session struct {
	Port  int    `json:"port"`
	Token string `json:"session_token"`

	client *http.Client
	// program is nil under `dagger run`, which owns the session.
	program worker.Connection
}

// connect joins the session of `dagger run`, or starts a new one.
func connect(ctx context.Context, options Options, limit time.Duration) (*session, error) {
	// The transport ignores proxy settings, so that the token goes only to loopback.
	s := &session{client: &http.Client{Transport: &http.Transport{}}}
	if port := os.Getenv("DAGGER_SESSION_PORT"); port != "" {
		var err error
		if s.Port, err = strconv.Atoi(port); err != nil {
			return nil, fmt.Errorf("DAGGER_SESSION_PORT is %q, which is not a port number", port)
		}
		s.Token = os.Getenv("DAGGER_SESSION_TOKEN")
		return s, nil
	}
	cmd := exec.Command("dagger", "session", "--silent")
	if options.Offline {
		cmd.Env = append(os.Environ(), "DO_NOT_TRACK=1", "DAGGER_NO_UPDATE_CHECK=1")
	}
	// The process exits when its stdin closes, so it doesn't outlive a run that is killed.
	program, err := worker.StartProcess(cmd, 10*time.Second)
	if err != nil {
		return nil, fmt.Errorf("%w; install Dagger %s or later", err, minEngineVersion)
	}
	options.Info("Starting a Dagger session. The first one may download the engine.")
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf(`it gave no answer in %s; run "dagger core version" to see what it waits for`, limit))
	defer cancel()
	line, err := worker.RunCancelable(ctx, func() ([]byte, error) { return bufio.NewReader(program).ReadBytes('\n') })
	if err == nil {
		err = json.Unmarshal(line, s)
	}
	if err != nil {
		return nil, fmt.Errorf("dagger session did not start: %w", cmp.Or(context.Cause(ctx), program.Stop(), err))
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

// engineError is a GraphQL error from the engine.
type engineError struct {
	Message    string
	Extensions struct {
		Type     string `json:"_type"`
		ExitCode int
		Stderr   string
	}
}

// traceID differs for each query, so it would stop equal failures from being reported as one.
var traceID = regexp.MustCompile(`\s*\[traceparent:[0-9a-f-]+\]`)

func (e *engineError) Error() string {
	return strings.Join(strings.Fields(traceID.ReplaceAllString(e.Message+" "+e.Extensions.Stderr, "")), " ")
}

// wasKilled reports whether a signal ended a command. One that can't start is an EXEC_ERROR too, with a lower exit code.
func (e *engineError) wasKilled() bool {
	return e.Extensions.Type == "EXEC_ERROR" && e.Extensions.ExitCode > 128
}

// get runs a query whose innermost field is a string.
func (s *session) get(ctx context.Context, q query) (string, error) { return ask[string](ctx, s, q) }

// ask runs a query and returns the value of its innermost field.
func ask[T any](ctx context.Context, s *session, q query) (result T, err error) {
	value, err := s.post(ctx, q.String())
	if err != nil {
		return result, err
	}
	for _, selection := range q {
		var fields map[string]json.RawMessage
		if err := json.Unmarshal(value, &fields); err != nil {
			return result, fmt.Errorf("the engine's answer lacks %s: %w", selection.name, err)
		}
		value = fields[selection.name]
	}
	err = json.Unmarshal(value, &result)
	return result, err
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
	var result struct {
		Data   json.RawMessage
		Errors []*engineError
	}
	err = json.NewDecoder(io.LimitReader(response.Body, 64<<20)).Decode(&result)
	switch {
	case len(result.Errors) > 0 && result.Errors[0] != nil:
		return nil, result.Errors[0]
	case response.StatusCode != http.StatusOK:
		return nil, fmt.Errorf("the Dagger engine answered %s", response.Status)
	}
	return result.Data, err
}

// query is a GraphQL query in which each field selects exactly one nested field.
type query []selection

type selection struct {
	name      string
	arguments []argument
	// members lists the fields to read from each item, if the innermost field is a list.
	members string
}

// argument holds its value as a GraphQL literal. Ids are literals too, because their variable type differs between engine versions.
type argument struct{ name, literal string }

// arg relies on GraphQL having the same syntax as JSON for strings, numbers, booleans and lists.
func arg[T string | []string | int | int64 | bool](name string, value T) argument {
	// Marshal can't fail for these types.
	literal, _ := json.Marshal(value)
	return argument{name, string(literal)}
}

func field(name string, arguments ...argument) query {
	return query{{name: name, arguments: arguments}}
}

func from(image string) query { return field("container").then("from", arg("address", image)) }

func (q query) then(name string, arguments ...argument) query {
	return slices.Concat(q, field(name, arguments...))
}

func (q query) thenList(name string, members ...string) query {
	return slices.Concat(q, query{{name: name, members: "{" + strings.Join(members, " ") + "}"}})
}

func (q query) String() string {
	var text strings.Builder
	for _, selection := range q {
		text.WriteString("{" + selection.name)
		var arguments []string
		for _, a := range selection.arguments {
			arguments = append(arguments, a.name+": "+a.literal)
		}
		if len(arguments) > 0 {
			text.WriteString("(" + strings.Join(arguments, ", ") + ")")
		}
		text.WriteString(selection.members)
	}
	return text.String() + strings.Repeat("}", len(q))
}
