package githost

import (
	"fmt"
	"strings"
	"testing"
)

func TestReadJob(t *testing.T) {
	const (
		actions = "GITHUB_API_URL=https://h/api/v3/ GITHUB_REPOSITORY=o/r GITHUB_EVENT_PATH=event GITHUB_TOKEN=t "
		gitLab  = "CI_API_V4_URL=https://h/api/v4 CI_PROJECT_ID=42 CI_COMMIT_SHA=c CI_JOB_TOKEN=j "
		request = gitLab + "CI_MERGE_REQUEST_IID=7 CI_MERGE_REQUEST_PROJECT_ID=42 "
		own     = `{"pull_request": {"number": 7, "head": {"sha": "c", "repo": {"full_name": "O/R"}}}}`
		fork    = `{"pull_request": {"number": 7, "head": {"sha": "c", "repo": {"full_name": "fork/r"}}}}`
	)
	for name, test := range map[string]struct {
		variables, event string
		number           int
		want             string
	}{
		"pull request":         {actions, own, 0, "GitHub o/r#7 at c with GITHUB_TOKEN"},
		"own token first":      {actions + "SLUICE_COMMENT_TOKEN=s", own, 0, "GitHub o/r#7 at c with SLUICE_COMMENT_TOKEN"},
		"fork":                 {actions, fork, 0, "GitHub o/r#7 at c with GITHUB_TOKEN, read-only"},
		"fork, trusted job":    {actions + "GITHUB_EVENT_NAME=pull_request_target", fork, 0, "GitHub o/r#7 at c with GITHUB_TOKEN"},
		"push":                 {actions + "GITHUB_REF=refs/heads/main", `{"ref": "x"}`, 0, "GitHub o/r#0 at  with GITHUB_TOKEN"},
		"only the ref":         {actions + "GITHUB_REF=refs/pull/7/merge", `{}`, 0, "GitHub o/r#7 at  with GITHUB_TOKEN"},
		"comment on a request": {actions, `{"issue": {"number": 7, "pull_request": {}}}`, 0, "GitHub o/r#7 at  with GITHUB_TOKEN"},
		"comment on an issue":  {actions, `{"issue": {"number": 7, "pull_request": null}}`, 0, "GitHub o/r#0 at  with GITHUB_TOKEN"},
		"another number":       {actions, fork, 9, "GitHub o/r#9 at  with GITHUB_TOKEN"},
		"Gitea":                {actions + "GITEA_ACTIONS=true GITEA_TOKEN=g", own, 0, "Gitea o/r#7 at c with GITEA_TOKEN"},
		"Gitea's address":      {actions + "GITHUB_API_URL=http://h/git/api/v1", own, 0, "Gitea o/r#7 at c with GITHUB_TOKEN"},
		"Forgejo":              {"FORGEJO_API_URL=https://h/api/v1 FORGEJO_REPOSITORY=o/r FORGEJO_EVENT_PATH=event FORGEJO_TOKEN=f", own, 0, "Gitea o/r#7 at c with FORGEJO_TOKEN"},

		"merge request":         {request + "GITLAB_TOKEN=g", "", 0, "GitLab 42#7 at c with GITLAB_TOKEN"},
		"merged results":        {request + "CI_MERGE_REQUEST_SOURCE_BRANCH_SHA=h", "", 0, "GitLab 42#7 at h with "},
		"pipeline in a fork":    {request + "CI_PROJECT_ID=43", "", 0, "GitLab 42#7 at c with , read-only"},
		"another host's token":  {request + "GITHUB_TOKEN=t", "", 0, "GitLab 42#7 at c with "},
		"branch with a request": {gitLab + "CI_OPEN_MERGE_REQUESTS=a/b!7", "", 0, "GitLab a/b#7 at c with "},
		"branch with two":       {gitLab + "CI_OPEN_MERGE_REQUESTS=a/b!7,a/b!8", "", 0, "GitLab 42#0 at c with "},

		"no CI":         {"GITHUB_TOKEN=t", "", 7, "found no git host"},
		"bad address":   {actions + "GITHUB_API_URL=h", own, 0, "the job's address for the API of GitHub is not an HTTP URL"},
		"no repository": {actions + "GITHUB_REPOSITORY=", own, 0, `GITHUB_REPOSITORY is ""`},
		"bad event":     {actions, "{", 0, "the job's event, which GITHUB_EVENT_PATH names, can't be read"},
		"bad number":    {request + "CI_MERGE_REQUEST_IID=x", "", 0, `CI_MERGE_REQUEST_IID has "x"`},
	} {
		variables := map[string]string{}
		for variable := range strings.FieldsSeq(test.variables) {
			name, value, _ := strings.Cut(variable, "=")
			variables[name] = value
		}
		job, err := ReadJob(Environment{
			Getenv:   func(name string) string { return variables[name] },
			ReadFile: func(string) ([]byte, error) { return []byte(test.event), nil },
		}, test.number)
		got := fmt.Sprintf("%s %s#%d at %s with %s", job.Host, job.Repository, job.Number, job.Commit, job.TokenName)
		if job.ReadOnly {
			got += ", read-only"
		}
		if err == nil && got != test.want || err != nil && !strings.HasPrefix(err.Error(), test.want) {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, test.want)
		}
	}
}
