package postrender

import (
	"slices"

	"github.com/sluice-run/sluice/internal/apps/argoapp"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/secret"
	"github.com/sluice-run/sluice/internal/reuse"
)

// fate is what becomes of an object.
type fate int

const (
	// ordinary is any object but a Secret with data.
	ordinary fate = iota
	// A Secret is held, is published in clear under a waiver, or is sealed.
	held
	inClear
	sealed
)

func (s Stage) fateOf(id application.ID, object manifest.Object, record *reuse.Render) fate {
	switch {
	case !secret.HasData(object.Document):
		return ordinary
	case slices.Contains(record.Sealed, object.Label()):
		return sealed
	case s.Waivers.Covers(id, secretFinding(object)):
		return inClear
	}
	return held
}

// guard finds the secrets that out would write to git, other than the data of its Secrets. It adds them all to s.Seen.
func (s Stage) guard(in Input, out Output) {
	id, record := in.App.ID(), out.Record
	scans, fates := make([]secret.Scan, len(out.Objects)), make([]fate, len(out.Objects))
	var credentials []secret.Credential
	for _, object := range out.Omitted {
		credentials = append(credentials, s.scan(object.Document).Credentials...)
	}
	for i, object := range out.Objects {
		if scans[i], fates[i] = s.scan(object.Document), s.fateOf(id, object, record); fates[i] == held || fates[i] == sealed {
			credentials = append(credentials, scans[i].Credentials...)
		}
	}
	originals := secret.NewOriginals(credentials, in.Objects)
	var findings []finding.Finding
	for i, object := range out.Objects {
		var ofChild []secret.Match
		exposed := exposedIn(object.Document, fates[i], scans[i], originals)
		if len(exposed) > 0 {
			// The diff must hide each copy, even of a password that looks ordinary.
			secret.Scan{Matches: exposed}.AddTo(s.Seen, object.Document)
		}
		matches := slices.DeleteFunc(exposed, func(match secret.Match) bool {
			isReplaced := isReplacedInChild(object.Document, match)
			if isReplaced {
				ofChild = append(ofChild, match)
			}
			return isReplaced
		})
		findings = append(findings, matchFindings(matches, object)...)
		record.ChildFindings = append(record.ChildFindings, matchFindings(ofChild, object)...)
	}
	record.SensitiveFindings = slices.Concat(record.SensitiveFindings, findings, exposedVariables(out.Objects, s.Sensitive))
	// Without a digest, no task caches anything that was made from the secret, and nobody can test a guess of it.
	if slices.ContainsFunc(findings, func(f finding.Finding) bool { return !s.Waivers.Covers(id, f) }) || s.holdVariable(in.Objects) {
		record.Digest = ""
	}
}

// scan searches an object, and has every output mask what it finds.
func (s Stage) scan(d *manifest.Document) secret.Scan {
	scan := s.Scans.of(d).Scan
	scan.AddTo(s.Seen, d)
	return scan
}

// exposedIn returns the secrets that publishing an object would write, and that the rule for a Secret's data doesn't cover.
func exposedIn(d *manifest.Document, becomes fate, scan secret.Scan, originals *secret.Originals) []secret.Match {
	switch becomes {
	case held:
		return nil
	case inClear:
		return scan.Copies(d, originals)
	}
	return slices.DeleteFunc(slices.Concat(scan.Matches, scan.Copies(d, originals)), func(match secret.Match) bool {
		return match.Class == secret.Data || becomes == sealed && (startsWith(match.Path, "data") || startsWith(match.Path, "stringData") || isLastApplied(match.Path))
	})
}

// isReplacedInChild reports whether a match is in a part of an Application or ApplicationSet that its parent's manifests
// lose if Sluice renders it. What such a child keeps is searched with the child itself, except for its parent's Secrets.
func isReplacedInChild(d *manifest.Document, match secret.Match) bool {
	return argoapp.DefinesSources(d, match.Path) || argoapp.IsApplication(d) && (match.Class != secret.Copy || isLastApplied(match.Path))
}

func isLastApplied(path []string) bool {
	return startsWith(path, "metadata", "annotations", "kubectl.kubernetes.io/last-applied-configuration")
}

func startsWith(path []string, keys ...string) bool {
	return len(path) >= len(keys) && slices.Equal(path[:len(keys)], keys)
}
