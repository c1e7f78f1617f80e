package githost_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/sluice-run/sluice/internal/remote/githost"
	"github.com/sluice-run/sluice/internal/remote/githost/githosttest"
)

const marker = "<!-- sluice -->\n"

type host struct {
	*testing.T
	*githosttest.Server
	job githost.Job
}

func onEachHost(t *testing.T, test func(h *host)) {
	for kind, repository := range map[githost.Host]string{githost.GitHub: githosttest.Repository, githost.Gitea: githosttest.Repository, githost.GitLab: "acme/fleet"} {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			server := githosttest.Start(kind)
			defer server.Close()
			test(&host{t, server, githost.Job{
				Host: kind, API: server.API(), Repository: repository, Number: githosttest.Number, Token: githosttest.Token, TokenName: "THE_TOKEN",
			}})
		})
	}
}

func (h *host) post(text string) {
	h.Helper()
	if _, err := githost.Post(h.Context(), h.job, marker+text); err != nil {
		h.Error(err)
	}
}

// expect checks that the token's user has just these comments.
func (h *host) expect(texts ...string) {
	h.Helper()
	comments := h.Comments(h.Me)
	if len(comments) != len(texts) {
		h.Fatalf("got %v, want %q", comments, texts)
	}
	for i, text := range texts {
		if !strings.Contains(comments[i].Body, text) {
			h.Errorf("got %q, want %q", comments[i].Body, text)
		}
	}
}

func TestOneCommentAmongManyPages(t *testing.T) {
	onEachHost(t, func(h *host) {
		person := githosttest.User{ID: 2, Login: "person"}
		talk := func(count int, body string) {
			for range count {
				h.Add(person, body)
			}
		}
		talk(120, "Looks good.")
		talk(200, githosttest.Unreadable)
		h.post("first")
		id := h.Comments(h.Me)[0].ID
		talk(150, marker+"A copy.")
		h.post("second")
		if h.expect("second"); h.Comments(h.Me)[0].ID != id {
			h.Error("the comment was posted again, and not edited")
		}
		if theirs := h.Comments(person); len(theirs) != 470 || theirs[469].Body != marker+"A copy." {
			h.Errorf("someone else's comments were changed")
		}
	})
}

func TestAnotherFirstLineIsAnotherComment(t *testing.T) {
	onEachHost(t, func(h *host) {
		h.Add(h.Me, "<!-- sluice --> <!-- 1 -->\nshard")
		h.Add(h.Me, "A coverage report.")
		h.Add(h.Me, "<!-- sluice -->\r\nedited in a browser")
		h.post("new")
		h.expect("shard", "coverage", "new")
	})
}

func TestALateJobLeavesTheNewerComment(t *testing.T) {
	onEachHost(t, func(h *host) {
		older, newer := strings.Repeat("a", 40), strings.Repeat("b", 40)
		for _, step := range []struct{ head, commit, text, want string }{
			{newer, older, "one", "one"},
			{newer, newer, "two", "two"},
			{newer, older, "late", "two"},
			{newer, newer, "run again", "run again"},
			{older, older, "forced back", "forced back"},
		} {
			h.Head, h.job.Commit = step.head, step.commit
			h.post(step.text)
			h.expect(step.want)
		}
	})
}

func TestDuplicatesAreDeleted(t *testing.T) {
	onEachHost(t, func(h *host) {
		var jobs sync.WaitGroup
		for range 4 {
			jobs.Go(func() { h.post("at once") })
		}
		jobs.Wait()
		h.post("later")
		h.expect("later")
	})
}

func TestATokenThatCantReadItsUserKeepsOneComment(t *testing.T) {
	onEachHost(t, func(h *host) {
		h.HidesUser = true
		h.post("first")
		h.post("second")
		h.expect("second")
	})
}

func TestPassingFailures(t *testing.T) {
	for name, fail := range map[string]func(http.ResponseWriter, *http.Request, http.HandlerFunc){
		"a 502 for a request that worked": func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
			serve(httptest.NewRecorder(), r)
			w.WriteHeader(http.StatusBadGateway)
		},
		"a rate limit": func(w http.ResponseWriter, _ *http.Request, _ http.HandlerFunc) {
			w.Header().Set("Retry-After", "0")
			w.WriteHeader(http.StatusForbidden)
		},
	} {
		t.Run(name, func(t *testing.T) {
			onEachHost(t, func(h *host) {
				failed := false
				h.Intercept = func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) bool {
					if failed || r.Method != http.MethodPost {
						return false
					}
					fail(w, r, serve)
					failed = true
					return true
				}
				h.post("text")
				h.expect("text")
			})
		})
	}
}

func TestACommentThatIsDeletedMeanwhileIsPostedAgain(t *testing.T) {
	onEachHost(t, func(h *host) {
		h.Intercept = func(_ http.ResponseWriter, r *http.Request, serve http.HandlerFunc) bool {
			if r.Method == http.MethodPut || r.Method == http.MethodPatch {
				serve(httptest.NewRecorder(), httptest.NewRequest(http.MethodDelete, r.URL.String(), nil))
			}
			return false
		}
		h.post("first")
		h.post("second")
		h.expect("second")
	})
}

func TestAForksJobDoesNotFailForItsToken(t *testing.T) {
	onEachHost(t, func(h *host) {
		h.job.FromFork, h.job.ReadOnly = true, true
		for _, h.job.Token = range []string{"", "refused"} {
			if said, err := githost.Post(h.Context(), h.job, marker); err != nil || !strings.Contains(said, "the job of a fork") {
				h.Errorf("with the token %q: %q, %v", h.job.Token, said, err)
			}
		}
		h.job.Token = githosttest.Token
		if h.post("text"); h.job.Host == githost.GitHub {
			h.expect()
		} else {
			h.expect("text")
		}
	})
}

func TestLastingFailures(t *testing.T) {
	onEachHost(t, func(h *host) {
		for _, test := range []struct {
			status     int
			header     http.Header
			body, want string
		}{
			{401, nil, "", "the token in THE_TOKEN is wrong or has expired"},
			{403, nil, `{"message": "Not for you"}`, `("Not for you"); check that the pull request exists, and that the token in THE_TOKEN has the`},
			{403, nil, `{"message": "You have exceeded a secondary rate limit"}`, "run the job again later"},
			{429, http.Header{"Retry-After": {"3600"}}, "", "run the job again later"},
			{307, http.Header{"Location": {h.URL + "/elsewhere"}}, "", "follows no redirect"},
			{200, nil, "<html>Sign in", "is not what"},
			{200, http.Header{"X-Next-Page": {"1"}}, "null", "more than the limit of 200 pages"},
		} {
			h.Intercept = func(w http.ResponseWriter, r *http.Request, _ http.HandlerFunc) bool {
				if r.URL.Path == "/elsewhere" {
					h.Error("the token followed a redirect")
				}
				for name, values := range test.header {
					w.Header()[name] = values
				}
				w.WriteHeader(test.status)
				_, _ = w.Write([]byte(test.body))
				return true
			}
			if _, err := githost.Post(h.Context(), h.job, marker); err == nil || !strings.Contains(err.Error(), test.want) {
				h.Errorf("got %v, want %q", err, test.want)
			}
		}
	})
}
