package argoapp

import (
	"bytes"
	"errors"
	"io/fs"
	"path"
	"regexp"
	"slices"

	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/model/yamlfile"
)

const leaveOut = "If Argo CD never reads this file, leave it out with argocd_paths or exclude."

var (
	// largePointer matches the Git LFS pointer of a file of 10 MB or more, which is data and not worth downloading to search it.
	largePointer = regexp.MustCompile(`(?m)^size \d{8,}`)
	// notForApplications matches the paths of files that people encrypt for another purpose.
	notForApplications = regexp.MustCompile(`(?i)secret|credential|password|token|values|vault|\b(enc|encrypted|sops|keys?)\b`)
	// encryptedManifest matches what SOPS leaves of an Application or ApplicationSet: its keys.
	encryptedManifest = regexp.MustCompile(`(?ms)^\W*kind\W.*^\W*(destination\W.*^\W*repoURL|repoURL\W.*^\W*destination)\W`)
)

// IsNamedForSecrets reports whether a file's path suggests that it holds secrets or values, and no Application.
func IsNamedForSecrets(file string) bool { return notForApplications.MatchString(file) }

// visibleText returns a file's text, or nil if Git LFS or encryption hides it or it can't be read. It records why.
func (s *search) visibleText(name string, isTemplate bool) []byte {
	stored, err := s.reader.ReadStored(name)
	text := stored.Data
	if err == nil && (!source.IsPointer(text) || !largePointer.Match(text)) {
		text, err = s.text(name)
	}
	if err == nil {
		err = yamlfile.CheckText(name, text)
	}
	if err == nil && !isTemplate && bytes.Contains(text, []byte(yamlfile.SOPSValue)) && encryptedManifest.Match(text) {
		if err := yamlfile.CheckReadable(name, text); err != nil {
			s.Opaque, s.sopsManifests = append(s.Opaque, finding.From(err, source.RuleEncrypted)), append(s.sopsManifests, name)
			return nil
		}
	}
	if err == nil {
		return text
	}
	f := finding.From(err, source.RuleUnreadable)
	switch f = f.At(name, max(f.Line, 1)); f.Rule {
	case source.RuleLFS, source.RuleEncrypted, yamlfile.RuleSyntax:
		// A template matters only when its chart is rendered, which fails then.
		if !isTemplate {
			s.Opaque = append(s.Opaque, f)
		}
	default:
		if !errors.Is(err, fs.ErrNotExist) {
			s.Unreadable = append(s.Unreadable, f)
		}
	}
	return nil
}

// reportOpaque makes an error of each opaque file that shows an Application's keys, or is in a folder of Applications.
func (s *search) reportOpaque() {
	folders := map[[2]string]bool{}
	for _, m := range s.Manifests {
		folders[[2]string{path.Dir(m.File), path.Ext(m.File)}] = true
	}
	s.Opaque = slices.DeleteFunc(s.Opaque, func(f finding.Finding) bool {
		dir := path.Dir(f.File)
		// The top folder has files of every sort.
		isLikely := slices.Contains(s.sopsManifests, f.File) || dir != "." && folders[[2]string{dir, path.Ext(f.File)}] && !IsNamedForSecrets(f.File)
		if isLikely {
			s.Unreadable = append(s.Unreadable, f.Fix("%s %s", f.Remedy, leaveOut))
		}
		return isLikely
	})
}

// CheckIntact fails if a file that once held an Application now has content that is no Kubernetes object. A file that is gone,
// empty, commented out or left out of the search passes. The error is a finding.
func (f *Files) CheckIntact(name string) error {
	s := &search{Files: f, reader: f.tree.Reader()}
	text, err := s.text(name)
	if errors.Is(err, fs.ErrNotExist) || !isManifestFile(name) || !s.includes(name) || bytes.Contains(text, []byte(skipMarker)) {
		return nil
	}
	if err == nil {
		_, err = Parse(name, text)
	}
	if err != nil {
		problem := finding.From(err, source.RuleUnreadable)
		return problem.At(name, max(problem.Line, 1))
	}
	parts, err := yamlfile.Parts(name, text)
	for _, part := range parts {
		parsed, err := manifest.Parse(part.Text)
		if err != nil || slices.ContainsFunc(parsed.Documents, func(d *manifest.Document) bool { return !d.IsObject() && string(d.JSON) != "{}" }) {
			return finding.Errorf(RuleInvalid, "the document is not a Kubernetes object with a kind and a name").
				At(name, part.LinesBefore+max(yamlfile.RootNode(part.Text).Line(), 1)).Fix("Correct it, or delete it.")
		}
	}
	return err
}
