package argoapp

import (
	"bytes"
	"regexp"
	"slices"
	"sync"

	"github.com/sluice-run/sluice/internal/base/suggest"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/outline"
)

// ProjectFiles returns what the files say about AppProjects. It leaves out examples.
func (s *Schemas) ProjectFiles() outline.Files {
	p := &projectFiles{schemas: s, bases: sync.OnceValue(s.files.Bases)}
	p.settings = sync.OnceValue(p.readSettings)
	return p
}

type projectFiles struct {
	schemas  *Schemas
	settings func() []manifest.Object
	bases    func() map[string]Base
}

// isMisspeltProject reports whether an object has a project's fields, and a slip in its kind or its group.
func isMisspeltProject(d *manifest.Document) bool {
	return bytes.Contains(d.JSON, []byte(`"sourceRepos":[`)) && suggest.IsNear(d.Kind, "AppProject") && (suggest.IsNear(d.Group(), group) || d.Group() == "")
}

func (p *projectFiles) isInUse(file string) bool { return !IsSetAside(file, p.schemas.files.paths) }

func (p *projectFiles) Projects() (objects []manifest.Object) {
	for _, m := range p.schemas.files.Projects {
		if p.isInUse(m.File) {
			objects = append(objects, manifest.Object{Document: m.Document, File: m.File})
		}
	}
	return objects
}

func (p *projectFiles) Kustomized(project manifest.Object) (alteredBy, namespace string) {
	base := p.bases()[project.File]
	for _, k := range base.changingProjects {
		if slices.ContainsFunc(k.changedProjects, func(pattern string) bool { return selects(pattern, project.Name) }) {
			return k.file, base.Namespace
		}
	}
	return "", base.Namespace
}

func (p *projectFiles) Settings() []manifest.Object { return slices.Clip(p.settings()) }

func (p *projectFiles) readSettings() (objects []manifest.Object) {
	for _, file := range p.schemas.files.aboutProjects {
		if !p.isInUse(file) {
			continue
		}
		// Argo CD's whole install file may be among them, so only a few of its parts are parsed. One that can't be adds nothing to a project.
		for _, part := range separator.Split(string(p.schemas.files.textOf(file)), -1) {
			if !outline.MayConcernProjects([]byte(part)) || mayDefineKinds([]byte(part)) {
				continue
			}
			parsed, _ := manifest.Parse([]byte(part))
			for _, d := range parsed.Documents {
				if o := (manifest.Object{Document: d, File: file}); !IsProject(d) && outline.ConcernsProjects(o) {
					objects = append(objects, o)
				}
			}
		}
	}
	return objects
}

func (p *projectFiles) Line(project manifest.Object) int {
	m, _ := p.schemas.files.asWritten(Manifest{Document: project.Document, File: project.File})
	return m.Line
}

func (p *projectFiles) Check(project manifest.Object, cluster string) []finding.Finding {
	m, isWritten := p.schemas.files.asWritten(Manifest{Document: project.Document, File: project.File})
	if !isWritten || m.Digest != project.Digest {
		// What was rendered counts, and its renderer reports a key that is set twice.
		m = Manifest{Document: project.Document, File: project.File}
	}
	if m.APIVersion != apiVersion || !IsProject(m.Document) {
		return []finding.Finding{finding.Errorf(RuleInvalid, "the object has an AppProject's fields, but its apiVersion is %q and its kind %q", m.APIVersion, m.Kind).
			At(m.File, m.Line).About(m.Label()).Fix("Write apiVersion: %s and kind: AppProject.", apiVersion)}
	}
	findings := p.schemas.Check(m, cluster)
	if m.Line > 0 {
		findings = append(findings, m.Duplicates()...)
	}
	return findings
}

func (p *projectFiles) Unreadable(project string) error {
	files := p.schemas.files
	if len(files.Unreadable) == 0 {
		return nil
	}
	names := regexp.MustCompile(`name\W+` + regexp.QuoteMeta(project) + `(?:[^\w.-]|$)`)
	for _, f := range files.Unreadable {
		if slices.Contains(files.aboutProjects, f.File) && p.isInUse(f.File) && names.Match(files.textOf(f.File)) {
			return f
		}
	}
	return nil
}
