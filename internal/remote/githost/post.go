package githost

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// Post puts markdown on the job's pull request. It replaces the token's earlier comment with the same first line, if there is one.
// It returns a sentence that says what it did, or why there was nothing to do.
func Post(ctx context.Context, job Job, markdown string) (string, error) {
	const forkCantWrite = `No comment was posted, because the job of a fork has no token that can write. A job of this repository can post it with "sluice comment".`
	switch {
	case job.Number == 0 && job.checked == nil:
		return "No comment was posted, because this job is for no pull request, or for several. Name one with --pull-request.", nil
	// Gitea lets a reader comment, and on GitLab a fork may have a token of its own, so those are worth a try.
	case job.ReadOnly && (job.Token == "" || job.Host == GitHub):
		return forkCantWrite, nil
	case job.Token == "":
		return "", fmt.Errorf("there is no token; set %s to one that has %s", strings.Join(job.Host.TokenNames()[:2], " or "), job.Host.permission())
	}
	c := newClient(ctx, job)
	if job.checked != nil {
		found, err := c.openPullRequests(ctx, *job.checked)
		switch {
		case err != nil:
			return "", err
		case len(found) == 0:
			return "No comment was posted, because no open pull request is at the commit that was checked.", nil
		case len(found) > 1:
			return "", fmt.Errorf("pull requests %d and %d are both at the commit that was checked; name one with --pull-request", found[0].Number, found[1].Number)
		}
		c.Number, c.FromFork = found[0].Number, job.isFork(found[0].Head.Repo)
	}
	said, err := c.post(ctx, firstLine(markdown), c.body(markdown))
	if job.ReadOnly && hasStatus(err, http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound) {
		return forkCantWrite, nil
	}
	return said, err
}

func (c *client) post(ctx context.Context, marker, body string) (string, error) {
	me, err := c.currentUser(ctx)
	if err != nil {
		return "", err
	}
	marked, err := c.comments(ctx, marker)
	if err != nil {
		return "", err
	}
	if earlier, found := newestBy(me, marked); found {
		if c.isOvertaken(ctx, earlier) {
			return fmt.Sprintf("The comment on %s was left as it is, because it is about a newer commit.", c.name()), nil
		}
		var err error
		if earlier.Body != body {
			err = c.edit(ctx, earlier.ID, body)
		}
		if err == nil {
			c.deleteOlder(ctx, earlier, marked)
			return fmt.Sprintf("The comment on %s is up to date.", c.name()), nil
		}
		// Someone has just deleted the comment, or it is another bot's.
		if !hasStatus(err, http.StatusNotFound, http.StatusForbidden) {
			return "", err
		}
	}
	created, err := c.create(ctx, body)
	if err != nil {
		return "", err
	}
	// Another job may have posted at the same time, and a request that was sent again after a 502 may have worked both times.
	if marked, err := c.comments(ctx, marker); err == nil {
		c.deleteOlder(ctx, created, marked)
	}
	return fmt.Sprintf("Commented on %s.", c.name()), nil
}

func (c *client) name() string {
	if c.Host == GitLab {
		return fmt.Sprintf("merge request !%d", c.Number)
	}
	return fmt.Sprintf("pull request #%d", c.Number)
}

// newestBy returns the newest comment that me wrote. Anyone can start a comment with the marker, and could edit it again after us.
// A token without a user is a bot's.
func newestBy(me user, marked []comment) (newest comment, found bool) {
	const giteaActionsID = -2
	own := slices.DeleteFunc(slices.Clone(marked), func(c comment) bool {
		if me != (user{}) {
			return !me.is(c.author())
		}
		return !strings.HasSuffix(c.author().Login, "[bot]") && c.author().ID != giteaActionsID
	})
	if len(own) == 0 {
		return comment{}, false
	}
	return slices.MaxFunc(own, func(a, b comment) int { return cmp.Compare(a.ID, b.ID) }), true
}

func (u user) is(other user) bool {
	if u.ID != 0 && other.ID != 0 {
		return u.ID == other.ID
	}
	return u.Login != "" && u.Login == other.Login
}

// isOvertaken reports whether earlier is about the pull request's head, and this job about another commit.
// If the host doesn't say what the head is, the last job to finish wins.
func (c *client) isOvertaken(ctx context.Context, earlier comment) bool {
	commit := commitOf(earlier.Body)
	if commit == "" || c.Commit == "" || commit == c.Commit {
		return false
	}
	current, err := c.currentHead(ctx)
	return err == nil && current == commit
}

// deleteOlder deletes the duplicates of kept. If that fails, the next job tries again.
func (c *client) deleteOlder(ctx context.Context, kept comment, marked []comment) {
	for _, other := range marked {
		if other.ID < kept.ID && kept.author().is(other.author()) && c.delete(ctx, other.ID) != nil {
			return
		}
	}
}
