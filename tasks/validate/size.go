package validate

import (
	"encoding/json"
	"slices"
	"strings"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"

	"github.com/sluice-run/sluice/internal/base/memo"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/task"
)

const (
	ruleLargeObject      = "object-too-large"
	ruleLargeApplication = "application-too-large"

	// maxDirectoryBytes is the default of Argo CD's reposerver.max.combined.directory.manifests.size.
	maxDirectoryBytes = 10_000_000
	// maxEtcdBytes is the default of etcd's --max-request-bytes.
	maxEtcdBytes = 3 << 19
)

// sizeChecker finds objects and Applications that are too large to sync. It decodes each large object only once.
type sizeChecker struct {
	annotations memo.Map[string, map[string]string]
}

// check returns only warnings, because the limits may have been raised or worked around where Sluice can't see it.
func (s *sizeChecker) check(result task.Result) (findings []finding.Finding) {
	if manifest.Size(result.Objects) > maxDirectoryBytes {
		findings = append(findings, finding.Warningf(ruleLargeApplication, "the manifests come to more than 10 MB, which Argo CD by default refuses to read from a folder").
			At(result.App.Origin(), 0).Fix("Split the Application, or raise reposerver.max.combined.directory.manifests.size in argocd-cmd-params-cm."))
	}
	for _, object := range result.Objects {
		switch {
		case len(object.JSON) > maxEtcdBytes:
			findings = append(findings, aboutObject(finding.Warningf(ruleLargeObject, "the object is larger than 1.5 MiB, the most that etcd stores by default").
				Fix("Split the object, or make it smaller."), result, object))
		case s.overflowsAnnotation(object, result.App):
			findings = append(findings, aboutObject(finding.Warningf(ruleLargeObject, "the object is too large for client-side apply, which copies it into 256 KiB of annotations").
				Fix("Add the sync option ServerSideApply=true to the Application, or to the object's argocd.argoproj.io/sync-options annotation."), result, object))
		}
	}
	return findings
}

func (s *sizeChecker) overflowsAnnotation(object manifest.Object, app *application.Application) bool {
	// The object's own annotations count twice: once as they are, and once in last-applied-configuration.
	if 2*len(object.JSON) <= apivalidation.TotalAnnotationSizeLimitB {
		return false
	}
	// An object that can't be decoded is treated as having no annotations. The schema check reports it.
	annotations, _ := s.annotations.Get(object.Digest, func() (map[string]string, error) {
		var fields struct {
			Metadata struct{ Annotations map[string]string }
		}
		err := json.Unmarshal(object.JSON, &fields)
		return fields.Metadata.Annotations, err
	})
	var policy struct{ SyncOptions []string }
	_ = json.Unmarshal(app.ArgoCD.SyncPolicy, &policy)

	own := strings.FieldsFunc(annotations["argocd.argoproj.io/sync-options"], func(r rune) bool { return r == ',' || r == ' ' })
	options := slices.Concat(own, policy.SyncOptions)
	if slices.Contains(options, "Replace=true") || slices.Contains(options, "ServerSideApply=true") && !slices.Contains(own, "ServerSideApply=false") {
		return false
	}
	size := len(object.JSON)
	for key, value := range annotations {
		size += len(key) + len(value)
	}
	return size > apivalidation.TotalAnnotationSizeLimitB
}
