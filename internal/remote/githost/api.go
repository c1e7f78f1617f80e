package githost

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-run/sluice/internal/base/plainjson"
	"github.com/sluice-run/sluice/internal/remote/download"
)

// client calls the API of a job's host.
type client struct {
	Job
	http *http.Client
}

func newClient(ctx context.Context, job Job) *client {
	// A page may have a hundred comments, and GitLab allows a million characters in each.
	const maxMebibytes = 128
	c := &client{job, download.Client(ctx, nil, maxMebibytes)}
	// A redirect could take the token to another server, and would turn a POST into a GET.
	c.http.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return c
}

type user struct {
	ID    int64  `json:"id"`
	Login string `json:"login"`
}

type comment struct {
	ID   int64  `json:"id"`
	Body string `json:"body"`
	// GitLab has Author, and the others User.
	User   user `json:"user"`
	Author user `json:"author"`
}

func (c comment) author() user { return cmp.Or(c.User, c.Author) }

func (c *client) pullRequestPath() string {
	if c.Host == GitLab {
		return fmt.Sprintf("/projects/%s/merge_requests/%d", url.PathEscape(c.Repository), c.Number)
	}
	return fmt.Sprintf("/repos/%s/pulls/%d", c.Repository, c.Number)
}

func (c *client) commentsPath() string {
	if c.Host == GitLab {
		return c.pullRequestPath() + "/notes"
	}
	return fmt.Sprintf("/repos/%s/issues/%d/comments", c.Repository, c.Number)
}

func (c *client) commentPath(id int64) string {
	if c.Host == GitLab {
		return fmt.Sprintf("%s/%d", c.commentsPath(), id)
	}
	return fmt.Sprintf("/repos/%s/issues/comments/%d", c.Repository, id)
}

// currentUser returns the token's user, or the zero user if the host won't say, as GitHub won't for the token of a job or an App.
func (c *client) currentUser(ctx context.Context) (me user, err error) {
	if _, err = c.call(ctx, http.MethodGet, "/user", nil, &me); hasStatus(err, http.StatusForbidden, http.StatusNotFound) {
		return user{}, nil
	}
	return me, err
}

func (c *client) currentHead(ctx context.Context) (string, error) {
	var pull pullRequest
	_, err := c.call(ctx, http.MethodGet, c.pullRequestPath(), nil, &pull)
	return cmp.Or(pull.Head.SHA, pull.SHA), err
}

// openPullRequests returns those that ask to merge exactly h. Gitea's events leave out the branch and the repository.
func (c *client) openPullRequests(ctx context.Context, h head) ([]pullRequest, error) {
	query := url.Values{"state": {"open"}}
	if owner, _, known := strings.Cut(h.Repo.FullName, "/"); known && c.Host == GitHub {
		query.Set("head", owner+":"+h.Ref)
	}
	return list(ctx, c, "/repos/"+c.Repository+"/pulls", query, func(pull pullRequest) bool {
		return pull.Head.SHA == h.SHA && (h.Repo.FullName == "" || pull.Head.Repo == h.Repo) && (h.Ref == "" || pull.Head.Ref == h.Ref)
	})
}

// comments returns those whose first line is marker, whoever wrote them.
func (c *client) comments(ctx context.Context, marker string) ([]comment, error) {
	query := url.Values{}
	if c.Host == GitLab {
		// With the newest first, a note that is added meanwhile would shift the pages.
		query = url.Values{"order_by": {"created_at"}, "sort": {"asc"}}
	}
	return list(ctx, c, c.commentsPath(), query, func(found comment) bool { return firstLine(found.Body) == marker })
}

type commentBody struct {
	Body string `json:"body"`
}

func (c *client) create(ctx context.Context, body string) (created comment, err error) {
	_, err = c.call(ctx, http.MethodPost, c.commentsPath(), &commentBody{body}, &created)
	return created, err
}

func (c *client) edit(ctx context.Context, id int64, body string) error {
	method := http.MethodPatch
	if c.Host == GitLab {
		method = http.MethodPut
	}
	_, err := c.call(ctx, method, c.commentPath(id), &commentBody{body}, nil)
	return err
}

func (c *client) delete(ctx context.Context, id int64) error {
	_, err := c.call(ctx, http.MethodDelete, c.commentPath(id), nil, nil)
	return err
}

// list reads every page, and returns the items that keep accepts.
// It counts the pages itself, because a Link header has the host's public address, which the job may not use.
func list[T any](ctx context.Context, c *client, path string, query url.Values, keep func(T) bool) (kept []T, _ error) {
	const maxPages = 200
	query = maps.Clone(query)
	if c.Host == Gitea {
		query.Set("limit", "50")
	} else {
		query.Set("per_page", "100")
	}
	for page := 1; page <= maxPages; page++ {
		query.Set("page", strconv.Itoa(page))
		var items []T
		header, err := c.call(ctx, http.MethodGet, path+"?"+query.Encode(), nil, &items)
		if err != nil {
			return nil, err
		}
		kept = append(kept, slices.DeleteFunc(items, func(item T) bool { return !keep(item) })...)
		// The length of a page says nothing: GitLab filters notes after paging, and Gitea returns all comments for any page.
		if header.Get("X-Next-Page") == "" && !strings.Contains(strings.Join(header.Values("Link"), ","), `rel="next"`) {
			return kept, nil
		}
	}
	return nil, fmt.Errorf("GET %s has more than the limit of %d pages", path, maxPages)
}

// call sends body unless it is nil, and decodes the answer into result unless that is nil.
func (c *client) call(ctx context.Context, method, path string, body *commentBody, result any) (http.Header, error) {
	var content []byte
	if body != nil {
		content, _ = plainjson.Compact(body) // A struct of strings always encodes.
	}
	request, err := http.NewRequestWithContext(ctx, method, c.API+path, bytes.NewReader(content))
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{"Accept": {"application/json"}, "Content-Type": {"application/json"}, "User-Agent": {"sluice"}}
	switch c.Host {
	case GitHub:
		request.Header.Set("Authorization", "Bearer "+c.Token)
	case Gitea:
		request.Header.Set("Authorization", "token "+c.Token)
	case GitLab:
		request.Header.Set("Private-Token", c.Token)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	path, _, _ = strings.Cut(path, "?")
	if response.StatusCode/100 != 2 {
		return nil, c.refusal(method+" "+path, response)
	}
	if result != nil {
		if err := json.NewDecoder(response.Body).Decode(result); err != nil {
			return nil, fmt.Errorf("the answer to %s %s is not what %s's API returns: %w", method, path, c.Host, err)
		}
	}
	return response.Header, nil
}

type statusError struct {
	status int
	text   string
}

func (e statusError) Error() string { return e.text }

func hasStatus(err error, statuses ...int) bool {
	refused, is := errors.AsType[statusError](err)
	return is && slices.Contains(statuses, refused.status)
}

// refusal says what the host answered to call, and what to do about it.
func (c *client) refusal(call string, response *http.Response) error {
	var answer struct {
		Message string `json:"message"`
	}
	// An answer without a message still has its status.
	_ = json.NewDecoder(io.LimitReader(response.Body, 4096)).Decode(&answer)
	status, text := response.StatusCode, fmt.Sprintf("%s answered %s with %s", c.Host, call, response.Status)
	if answer.Message != "" && answer.Message != response.Status {
		text += fmt.Sprintf(" (%q)", answer.Message)
	}
	switch {
	case download.IsRateLimited(response) || strings.Contains(answer.Message, "rate limit"):
		status, text = http.StatusTooManyRequests, text+"; the token is over its rate limit, so run the job again later"
	case status == http.StatusUnauthorized:
		text += fmt.Sprintf("; the token in %s is wrong or has expired", c.TokenName)
	case status == http.StatusForbidden || status == http.StatusNotFound:
		text += fmt.Sprintf("; check that the pull request exists, and that the token in %s has %s", c.TokenName, c.Host.permission())
	case status/100 == 3:
		text += "; Sluice follows no redirect with a token, so give the job the API's own address"
	}
	return statusError{status, text}
}

// permission is what a token needs in order to comment.
func (h Host) permission() string {
	switch h {
	case GitLab:
		return "the scope api and the role Reporter"
	case Gitea:
		return "the scopes write:issue, read:repository and read:user"
	}
	return `the permission "pull-requests: write"`
}
