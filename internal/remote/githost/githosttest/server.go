// Package githosttest serves the comments of one pull request, as the documentation of GitHub, GitLab or Gitea describes.
package githosttest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/sluice-run/sluice/internal/remote/githost"
)

// What the server has. GitLab's project is 42, or acme/fleet.
const (
	Token      = "test-token-5f2c8e1b9d"
	Repository = "acme/fleet"
	Number     = 7
)

// User is the author of a comment.
type User struct {
	ID    int64  `json:"id"`
	Login string `json:"login"`
}

// Comment is a comment on the pull request.
type Comment struct {
	ID     int64
	Body   string
	Author User
}

// Server is a git host. Set its fields before the first request.
type Server struct {
	*httptest.Server
	host githost.Host
	// Me is the token's user. If HidesUser is set, the server won't say so.
	Me        User
	HidesUser bool
	// Head is the pull request's commit, and HeadRepository where it comes from.
	Head, HeadRepository string
	// Intercept answers a request itself if it returns true. serve is what the server would have done.
	Intercept func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) bool

	mu       sync.Mutex
	comments []Comment
	lastID   int64
}

// Start starts a server, which the caller closes.
func Start(host githost.Host) *Server {
	s := &Server{host: host, Me: User{1, "ci"}, HeadRepository: Repository}
	if host == githost.GitHub {
		s.Me, s.HidesUser = User{41898282, "github-actions[bot]"}, true
	}
	routes := s.routes()
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		_, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		if host == githost.GitLab {
			token = r.Header.Get("Private-Token")
		}
		if token != Token {
			answer(w, http.StatusUnauthorized, message{"Bad credentials"})
		} else if s.Intercept == nil || !s.Intercept(w, r, routes.ServeHTTP) {
			routes.ServeHTTP(w, r)
		}
	}))
	return s
}

// API returns the address that a job's environment has.
func (s *Server) API() string { return s.URL + s.prefix() }

func (s *Server) prefix() string {
	return map[githost.Host]string{githost.GitHub: "/api/v3", githost.GitLab: "/api/v4", githost.Gitea: "/api/v1"}[s.host]
}

// Add adds a comment.
func (s *Server) Add(author User, body string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.add(author, body)
}

func (s *Server) add(author User, body string) Comment {
	s.lastID++
	s.comments = append(s.comments, Comment{s.lastID, body, author})
	return s.comments[len(s.comments)-1]
}

// Comments returns the comments of one author, oldest first.
func (s *Server) Comments(author User) []Comment {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.comments), func(c Comment) bool { return c.Author != author })
}

func (s *Server) routes() *http.ServeMux {
	mux := http.NewServeMux()
	handle := func(method, path string, handler http.HandlerFunc) { mux.Handle(method+" "+s.prefix()+path, handler) }
	handle("GET", "/user", func(w http.ResponseWriter, _ *http.Request) {
		if s.HidesUser {
			answer(w, http.StatusForbidden, message{"Resource not accessible by integration"})
		} else {
			answer(w, http.StatusOK, s.Me)
		}
	})
	addComments := func(all, one, editMethod string) {
		handle("GET", all, s.list)
		handle("POST", all, s.write)
		handle(editMethod, one, s.write)
		handle("DELETE", one, s.write)
	}
	if s.host == githost.GitLab {
		for _, project := range []string{"42", "acme%2Ffleet"} {
			request := fmt.Sprintf("/projects/%s/merge_requests/%d", project, Number)
			handle("GET", request, func(w http.ResponseWriter, _ *http.Request) {
				answer(w, http.StatusOK, map[string]string{"sha": s.Head})
			})
			addComments(request+"/notes", request+"/notes/{id}", "PUT")
		}
		return mux
	}
	repo := "/repos/" + Repository
	pull := func() json.RawMessage {
		return fmt.Appendf(nil, `{"number": %d, "head": {"ref": "topic", "sha": %q, "repo": {"full_name": %q}}}`, Number, s.Head, s.HeadRepository)
	}
	handle("GET", repo+"/pulls", func(w http.ResponseWriter, _ *http.Request) { answer(w, http.StatusOK, []json.RawMessage{pull()}) })
	handle("GET", fmt.Sprint(repo, "/pulls/", Number), func(w http.ResponseWriter, _ *http.Request) { answer(w, http.StatusOK, pull()) })
	addComments(fmt.Sprint(repo, "/issues/", Number, "/comments"), repo+"/issues/comments/{id}", "PATCH")
	return mux
}

// list pages as each host does. Gitea returns every comment, whatever page is asked for.
func (s *Server) list(w http.ResponseWriter, r *http.Request) {
	comments, query := slices.Clone(s.comments), r.URL.Query()
	if s.host == githost.GitLab && query.Get("sort") != "asc" {
		slices.Reverse(comments)
	}
	if s.host != githost.Gitea {
		size, _ := strconv.Atoi(query.Get("per_page"))
		page, _ := strconv.Atoi(query.Get("page"))
		size, page = min(cmp.Or(size, 20), 100), cmp.Or(page, 1)
		// The links have the host's public address, which is not the one that the job uses.
		link := func(page int, relation string) string {
			return fmt.Sprintf(`<https://git.example.invalid%s?page=%d&per_page=%d>; rel="%s"`, r.URL.Path, page, size, relation)
		}
		links, next := link(1, "first"), ""
		if page*size < len(comments) {
			links, next = link(page+1, "next")+", "+links, strconv.Itoa(page+1)
		}
		w.Header().Set("Link", links)
		if s.host == githost.GitLab {
			w.Header().Set("X-Page", strconv.Itoa(page))
			w.Header().Set("X-Per-Page", strconv.Itoa(size))
			w.Header().Set("X-Next-Page", next)
		}
		comments = comments[min((page-1)*size, len(comments)):min(page*size, len(comments))]
	}
	page := []wireComment{}
	for _, c := range comments {
		// GitLab leaves out the notes that the user may not read, after it has cut the page.
		if c.Body != Unreadable {
			page = append(page, s.encode(c))
		}
	}
	answer(w, http.StatusOK, page)
}

// Unreadable is the body of a comment that takes a place on its page, and isn't listed.
const Unreadable = "mentioned in a confidential issue"

func (s *Server) write(w http.ResponseWriter, r *http.Request) {
	var sent wireComment
	if r.Method != http.MethodDelete {
		if json.NewDecoder(r.Body).Decode(&sent) != nil || sent.Body == "" || utf8.RuneCountInString(sent.Body) > 65536 {
			answer(w, http.StatusUnprocessableEntity, message{"Validation Failed"})
			return
		}
	}
	i := slices.IndexFunc(s.comments, func(c Comment) bool { return fmt.Sprint(c.ID) == r.PathValue("id") })
	switch {
	case r.Method == http.MethodPost:
		answer(w, http.StatusCreated, s.encode(s.add(s.Me, sent.Body)))
	case i < 0:
		answer(w, http.StatusNotFound, message{"Not Found"})
	case r.Method == http.MethodDelete:
		s.comments = slices.Delete(s.comments, i, i+1)
		w.WriteHeader(http.StatusNoContent)
	default:
		// As on GitHub, a token that can write may edit anyone's comment.
		s.comments[i].Body = sent.Body
		answer(w, http.StatusOK, s.encode(s.comments[i]))
	}
}

type wireComment struct {
	ID     int64  `json:"id"`
	Body   string `json:"body"`
	User   User   `json:"user,omitzero"`
	Author User   `json:"author,omitzero"`
}

func (s *Server) encode(c Comment) wireComment {
	if s.host == githost.GitLab {
		return wireComment{ID: c.ID, Body: c.Body, Author: c.Author}
	}
	return wireComment{ID: c.ID, Body: c.Body, User: c.Author}
}

type message struct {
	Message string `json:"message"`
}

func answer(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // The client reports a broken answer.
}
