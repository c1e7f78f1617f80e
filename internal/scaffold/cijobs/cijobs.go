// Package cijobs writes the three jobs that put Sluice in a repository's CI.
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

// Repository is what the jobs are fitted to.
type Repository struct {
	// Source is the source branch, and Pinned the branches that clusters are pinned to.
	Source string
	Pinned []string
	// Version is the Sluice that the jobs install.
	Version string
}

// Path is where a host's jobs go, from the repository's root. It is empty for a host that isn't known.
func Path(host string) string {
	return map[string]string{"github": ".github/workflows/sluice.yml", "gitlab": ".gitlab/sluice.yml"}[host]
}

// GitLabEntry is the file that GitLab starts from, and GitLabInclude what it needs in it.
const (
	GitLabEntry   = ".gitlab-ci.yml"
	GitLabInclude = "include:\n  - local: .gitlab/sluice.yml\n"
)

// A name goes into YAML, a pattern, an expression and a shell command, and these characters are plain in all of them.
var plainName = regexp.MustCompile(`^[\pL\pN_][\pL\pN._/-]*$`)

// Write returns the content for Path.
func Write(host string, r Repository) ([]byte, error) {
	jobs := fitted{Repository: r, Branches: []string{r.Source}}
	for _, name := range slices.Sorted(slices.Values(r.Pinned)) {
		if !slices.Contains(jobs.Branches, name) {
			jobs.Branches = append(jobs.Branches, name)
		}
	}
	for _, name := range jobs.Branches {
		if !plainName.MatchString(name) {
			return nil, fmt.Errorf("the branch %q can't be named in a CI file: it has more than letters, digits and . _ / -", name)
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

type fitted struct {
	Repository
	Branches   []string
	Job, Flags string
}

// With is for a template that writes one job.
func (f fitted) With(job, flags string) fitted {
	f.Job, f.Flags = job, flags
	return f
}
