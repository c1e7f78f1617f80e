// Package cijobs generates the GitHub or GitLab CI jobs that run Sluice: check, hydrate and rerender.
package cijobs

import (
	"bytes"
	"embed"
	"fmt"
	"regexp"
	"slices"
	"text/template"
)

//go:embed *.tmpl
var templates embed.FS

// Repository holds the values that the jobs are generated for.
type Repository struct {
	// Source is the source branch, and Pinned the branches that clusters are pinned to.
	Source string
	Pinned []string
	// Version is the version of Sluice that the jobs install.
	Version string
}

// Path returns the path of a git host's CI file, relative to the repository root. It is empty for an unknown host.
func Path(host string) string {
	return map[string]string{"github": ".github/workflows/sluice.yml", "gitlab": ".gitlab/sluice.yml"}[host]
}

// GitLabEntry is GitLab's main CI file. GitLabInclude is the text that it needs to include Sluice's jobs.
const (
	GitLabEntry   = ".gitlab-ci.yml"
	GitLabInclude = "include:\n  - local: .gitlab/sluice.yml\n"
)

// A branch name is put in YAML, a pattern, an expression and a shell command. These characters need no escaping in any of them.
var safeBranchName = regexp.MustCompile(`^[\pL\pN_][\pL\pN._/-]*$`)

// Write returns the content of the file at Path(host).
func Write(host string, r Repository) ([]byte, error) {
	jobs := templateData{Repository: r, Branches: []string{r.Source}}
	for _, name := range slices.Sorted(slices.Values(r.Pinned)) {
		if !slices.Contains(jobs.Branches, name) {
			jobs.Branches = append(jobs.Branches, name)
		}
	}
	for _, name := range jobs.Branches {
		if !safeBranchName.MatchString(name) {
			return nil, fmt.Errorf("the branch %q can't be named in a CI file: it has characters other than letters, digits and . _ / -", name)
		}
	}
	name := host + ".yml.tmpl"
	layout, err := template.New(name).Delims("[[", "]]").ParseFS(templates, name)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	err = layout.Execute(&out, jobs)
	return out.Bytes(), err
}

type templateData struct {
	Repository
	Branches   []string
	Job, Flags string
}

// With returns the data for a template that writes one job.
func (d templateData) With(job, flags string) templateData {
	d.Job, d.Flags = job, flags
	return d
}
