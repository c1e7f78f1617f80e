//go:build servers && linux

package citest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/sluice-run/sluice/internal/testkit/clitest"
	"github.com/sluice-run/sluice/internal/testkit/servertest"
)

// gitea is a running server, with the users owner and visitor.
type gitea struct {
	url    string
	tokens map[string]string
}

const giteaConfig = `WORK_PATH = DIR
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = PORT
ROOT_URL = http://127.0.0.1:PORT/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 60000
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
`

func startGitea(t *testing.T) *gitea {
	s, g := clitest.New(t), &gitea{tokens: map[string]string{}}
	config := "--config=" + s.Path("app.ini")
	g.url = "http://" + servertest.Listen(t, func(port string) {
		s.Write("app.ini", strings.NewReplacer("= DIR", "= "+s.Dir, "= PORT", "= "+port, ":PORT", ":"+port).Replace(giteaConfig))
		s.Exec("gitea", config, "migrate")
		for _, user := range []string{"owner", "visitor"} {
			words := strings.Fields(s.Exec("gitea", config, "admin", "user", "create", "--username", user, "--email", user+"@example.invalid",
				"--password", "not-a-secret", "--must-change-password=false", "--access-token", "--access-token-scopes", "all"))
			g.tokens[user] = words[len(words)-1]
		}
		servertest.Serve(t, nil, "gitea", config, "web")
	})
	return g
}

// call sends a JSON request, and decodes the answer into reply unless that is nil.
func call(method, url string, header http.Header, body string, reply any) error {
	request, err := http.NewRequest(method, url, strings.NewReader(body))
	if err != nil {
		return err
	}
	request.Header = header.Clone()
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	answer, err := io.ReadAll(response.Body)
	if err = errors.Join(err, response.Body.Close()); err != nil || response.StatusCode >= http.StatusMultipleChoices {
		return errors.Join(err, fmt.Errorf("%s %s: %s: %s", method, url, response.Status, bytes.TrimSpace(answer)))
	}
	if reply == nil {
		return nil
	}
	return json.Unmarshal(answer, reply)
}

func (g *gitea) api(user, method, path, body string, reply any) error {
	return call(method, g.url+"/api/v1/"+path, http.Header{"Authorization": {"token " + g.tokens[user]}}, body, reply)
}

func (g *gitea) cloneURL(user, name string) string {
	return strings.Replace(g.url, "://", "://"+user+":"+g.tokens[user]+"@", 1) + "/" + user + "/" + name
}

// runner takes a repository's jobs from Gitea as a runner does, so that their events and tokens are the real ones.
type runner struct {
	url    string
	header http.Header
}

// job is a job that Gitea has started.
type job struct {
	ID      string
	Context struct {
		Job, Ref, Sha, Token string
		EventName            string `json:"event_name"`
		Event                json.RawMessage
	}
}

func (g *gitea) newRunner(repository string) (runner, error) {
	r := runner{g.url + "/api/actions/runner.v1.RunnerService/", http.Header{}}
	var registration struct{ Token string }
	if err := g.api("owner", http.MethodPost, "repos/"+repository+"/actions/runners/registration-token", "", &registration); err != nil {
		return r, err
	}
	var reply struct{ Runner struct{ UUID, Token string } }
	err := call(http.MethodPost, r.url+"Register", r.header, fmt.Sprintf(`{"name": "test", "token": %q, "labels": ["ubuntu-latest"]}`, registration.Token), &reply)
	r.header.Set("X-Runner-UUID", reply.Runner.UUID)
	r.header.Set("X-Runner-Token", reply.Runner.Token)
	return r, err
}

// await returns the named job for an event and a commit. It passes over all others. Their tokens stay valid, since no job is reported as done.
func (r runner) await(t *testing.T, event, name, commit string) (found job) {
	t.Helper()
	servertest.Await(t, func() error {
		for {
			var reply struct{ Task *job }
			if err := call(http.MethodPost, r.url+"FetchTask", r.header, "{}", &reply); err != nil || reply.Task == nil {
				return errors.Join(err, fmt.Errorf("no job %s has started for %s of %s", name, event, commit))
			}
			if found = *reply.Task; found.Context.EventName == event && found.Context.Job == name && found.Context.Sha == commit {
				return nil
			}
		}
	})
	return found
}
