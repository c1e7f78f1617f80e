package argocd

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/sluice-run/sluice/internal/apps/appset"
	"github.com/sluice-run/sluice/internal/apps/argoapp"
	"github.com/sluice-run/sluice/internal/check/argoschema"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/argoversion"
	"github.com/sluice-run/sluice/internal/model/finding"
)

// This file checks manifests against the schemas of Argo CD's kinds.

// localCluster returns the name of the cluster that an Argo CD instance runs in.
func localCluster(instance string) string { return cmp.Or(instance, application.LocalName) }

// checkFields makes an Application invalid if the API server would refuse its manifest. The mistake that it finds is the likely
// cause of any other, such as a missing source, and has the more exact position.
func (d *discovery) checkFields(found *foundApp, m argoapp.Manifest) {
	if found.app != nil {
		found.addFieldFindings(d.schemas.Check(m, localCluster(found.instance)))
	}
}

// checkPatched is like checkFields, for an Application that a set generates. The set's own check has covered all but its templatePatch.
func (d *discovery) checkPatched(found *foundApp, generated appset.Application, set argoapp.Manifest) *foundApp {
	if generated.Patched != nil {
		found.addFieldFindings(d.schemas.CheckPatched(generated.Patched, set, localCluster(found.instance)))
	}
	return found
}

func (f *foundApp) addFieldFindings(findings []finding.Finding) {
	others, first := firstError(findings)
	f.invalid, f.findings = cmp.Or(first, f.invalid), append(f.findings, others...)
}

// checkSetFields returns the first error in an ApplicationSet's fields, and adds the other findings to its definition.
func (d *discovery) checkSetFields(def *definition, instance string) (err error) {
	def.warnings, err = firstError(d.schemas.Check(*def.set, localCluster(instance)))
	return err
}

func firstError(findings []finding.Finding) (others []finding.Finding, first error) {
	at := slices.IndexFunc(findings, func(f finding.Finding) bool { return f.Severity == finding.Error })
	if at < 0 {
		return findings, nil
	}
	return slices.Concat(findings[:at], findings[at+1:]), findings[at]
}

// checkRootFields returns the first mistake in a root's manifest, in the words of the root block.
func checkRootFields(text []byte, version argoversion.Version, hasSeveralSources bool) error {
	var object map[string]any
	if err := json.Unmarshal(text, &object); err != nil {
		return err
	}
	for _, p := range argoschema.Builtin(version).Problems(object) {
		// A source without a repoURL is in this repository.
		if p.MayBeNew || p.Type == field.ErrorTypeRequired && p.Keys[len(p.Keys)-1] == "repoURL" {
			continue
		}
		if !hasSeveralSources {
			p.Path = strings.Replace(p.Path, "spec.sources[0]", "source", 1)
		}
		p.Path = strings.NewReplacer("spec.sources", "source", "spec.syncPolicy", "sync_policy").Replace(p.Path)
		return argoapp.Describe("the Application", p)
	}
	return nil
}
