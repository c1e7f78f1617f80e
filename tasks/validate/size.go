package validate

import (
	"github.com/sluice-run/sluice/internal/base/memo"
	"github.com/sluice-run/sluice/internal/check/kube/update"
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
	overflows memo.Map[syncedObject, bool]
}

// syncedObject is an object's digest and its Application's syncPolicy.
type syncedObject struct{ digest, policy string }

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
	if !update.MayOverflow(len(object.YAML)) {
		return false
	}
	policy := string(app.ArgoCD.SyncPolicy)
	overflows, _ := s.overflows.Get(syncedObject{object.Digest, policy}, func() (bool, error) { return update.Overflows(object.Document, policy), nil })
	return overflows
}
