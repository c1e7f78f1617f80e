// Package cijobs generates the CI jobs that run Sluice on GitHub, GitLab and Gitea or Forgejo.
package cijobs

import (
	"bytes"
	"embed"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"text/template"
)

//go:embed *.tmpl
var templates embed.FS

//go:embed install.sh
var installScript string

// Host is a kind of git host.
type Host string

// The hosts that jobs can be written for. Gitea includes Forgejo.
const (
	GitHub Host = "github"
	GitLab Host = "gitlab"
	Gitea  Host = "gitea"
)

// Repository holds the values that the jobs are generated for.
type Repository struct {
	// Files is the working tree, and Origin the URL that it was cloned from.
	Files  fs.FS
	Origin string
	// Source is the source branch, and Pinned the branches that clusters are pinned to.
	Source string
	Pinned []string
	// Release is the release of Sluice that the jobs install.
	Release Release
}

// File is a generated file. Its Path is relative to the top of the repository.
type File struct {
	Path    string
	Content []byte
}

const (
	githubFolder    = ".github/workflows"
	workflowName    = "sluice.yml"
	forkCommentName = "sluice-comment.yml"
	gitLabJobs      = ".gitlab/sluice.yml"
)

// Paths returns the files that hold a host's jobs, with the main one first.
func Paths(host Host, files fs.FS) []string {
	switch host {
	case GitLab:
		return []string{gitLabJobs}
	case Gitea:
		return []string{giteaFolder(files) + "/" + workflowName}
	}
	return []string{githubFolder + "/" + workflowName, githubFolder + "/" + forkCommentName}
}

// giteaFolder returns the folder of workflows that is in use. The server reads only the first that exists, so a new one could turn others off.
func giteaFolder(files fs.FS) string {
	const usual = ".gitea/workflows"
	for _, folder := range []string{".forgejo/workflows", usual, githubFolder} {
		entries, _ := fs.ReadDir(files, folder) // A folder that can't be read has no workflows.
		if slices.ContainsFunc(entries, func(e fs.DirEntry) bool {
			return folder != githubFolder || e.Name() != workflowName && e.Name() != forkCommentName
		}) {
			return folder
		}
	}
	return usual
}

// A branch name is put in YAML, a pattern, an expression and a shell command. These characters need no escaping in any of them.
var safeBranchName = regexp.MustCompile(`^[\pL\pN_][\pL\pN._/-]*$`)

// Generate returns the files to write, and what the user should know or do next.
func Generate(host Host, r Repository) (files []File, notes []string, err error) {
	data := templateData{Repository: r, Branches: []string{r.Source}, IsGitea: host == Gitea}
	for _, name := range slices.Sorted(slices.Values(r.Pinned)) {
		if !slices.Contains(data.Branches, name) {
			data.Branches = append(data.Branches, name)
		}
	}
	for _, name := range data.Branches {
		if !safeBranchName.MatchString(name) {
			return nil, nil, fmt.Errorf("the branch %q can't be named in a CI file: it has characters other than letters, digits and . _ / -", name)
		}
	}
	data.Install = slices.DeleteFunc(strings.Split(strings.ReplaceAll(installScript, "\r", ""), "\n"), func(line string) bool { return line == "" || line[0] == '#' })

	// github.com refuses a workflow that so much as names upload-artifact@v3, and v4 refuses every other server.
	data.Checkout, data.Upload = "actions/checkout@v4", "actions/upload-artifact@v3"
	paths, layouts := Paths(host, r.Files), []string{"actions.yml.tmpl", "fork-comment.yml.tmpl"}
	switch {
	case host == GitLab:
		if data.GitLab, err = readGitLabProject(r.Files); err != nil {
			return nil, nil, err
		}
		layouts, notes = []string{"gitlab.yml.tmpl"}, data.GitLab.notes()
	case host == Gitea:
		notes = []string{"On Forgejo, and before Gitea 1.26, a job for a branch of this repository can push. Once the branches are protected, set the secret SLUICE_PUSH_TOKEN."}
	case isEnterpriseServer(r.Origin):
		notes = []string{"Origin is not on github.com, so the jobs use actions/upload-artifact@v3, as GitHub Enterprise Server needs. On github.com, change that to v4."}
	default:
		data.Checkout, data.Upload = "actions/checkout@v5", "actions/upload-artifact@v4"
	}

	notes = append(notes, "Protect the rendered branch and sluice-state/**, so that only the job that publishes can push them.")

	all, err := template.New("").Delims("[[", "]]").Funcs(template.FuncMap{"join": strings.Join}).ParseFS(templates, "*.tmpl")
	if err != nil {
		return nil, nil, err
	}
	for i, path := range paths {
		var out bytes.Buffer
		if err := all.ExecuteTemplate(&out, layouts[i], data); err != nil {
			return nil, nil, err
		}
		files = append(files, File{path, out.Bytes()})
	}
	if host == GitLab && !data.GitLab.exists {
		files = append(files, File{gitLabEntry, []byte(gitLabInclude + "\n" + gitLabWorkflow(data.Branches))})
	}
	return files, notes, nil
}

type templateData struct {
	Repository
	Branches, Install []string
	IsGitea           bool
	Checkout, Upload  string
	GitLab            gitLabProject
}

var (
	// A name with no dot is more likely an alias in ~/.ssh/config than a server.
	serverName = regexp.MustCompile(`^(?:[a-z+]+://)?(?:[^/]*@)?([\w-]+(?:\.[\w-]+)+)[:/]`)
	// The last form is the usual alias for a second account, such as github.com-work.
	hostedByGitHub = regexp.MustCompile(`(^|\.)(github\.com|ghe\.com)$|^github\.com[-_][^.]*$`)
)

func isEnterpriseServer(origin string) bool {
	match := serverName.FindStringSubmatch(strings.ToLower(origin))
	return match != nil && strings.Contains(origin, ":") && !hostedByGitHub.MatchString(match[1])
}
