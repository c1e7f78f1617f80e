package plan

import (
	"fmt"
	"maps"
	"slices"

	"github.com/sluice-run/sluice/internal/base/words"
	"github.com/sluice-run/sluice/internal/branch"
	"github.com/sluice-run/sluice/internal/check/kube/custom"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
)

// A chart is shown the CRDs that the other Applications render. That answer is wrong if one of them keeps what it has published.

// branchAPIs are the APIs that one cluster's CRDs add once the plan is committed.
type branchAPIs struct {
	// staying maps each API of an Application that keeps its published manifests to that Application's name.
	staying map[string]string
	// all also has those of the Applications that go out.
	all map[string]bool
}

// holdForAPIs returns d without the steps whose charts were told other APIs than the cluster will have, given that only the
// steps of settled go out.
func (in inputs) holdForAPIs(d, settled draft) draft {
	if in.FilesOnly {
		return d
	}
	going, partial, clusters := settled.byID(), map[string]bool{}, map[string]branchAPIs{}
	maps.DeleteFunc(going, func(_ application.ID, s *step) bool { return s.ManifestsOnly })
	return d.hold(func(proposed step) []finding.Finding {
		s := going[proposed.ID]
		if s == nil || s.isRemoval() || len(s.After.APIs.Shown)+len(s.After.APIs.Asked) == 0 || in.published.Snapshot.SameManifests(s.Replacement) {
			return nil
		}
		cluster := s.ID.Cluster
		apis := func() branchAPIs {
			return once(clusters, cluster, func() branchAPIs { return in.apisAfter(cluster, going) })
		}
		if once(partial, cluster, func() bool { return in.isPartial(cluster, going) }) {
			if findings := in.wrongAnswer(*s, apis()); findings != nil {
				return findings
			}
		}
		return in.withdrawnAPIs(*s, apis)
	})
}

// isPartial reports whether some Application of a cluster may not go out. A selection on a cluster with nothing published
// doesn't count, because the branch then says nothing about the cluster's CRDs.
func (in inputs) isPartial(cluster string, going map[application.ID]*step) bool {
	for _, side := range []Side{in.published, in.desired} {
		for name := range side.In(cluster) {
			if going[application.ID{Cluster: cluster, Name: name}] == nil {
				return true
			}
		}
	}
	return !in.Scope.Filter.IsZero() && len(in.published.In(cluster)) > 0
}

func (in inputs) apisAfter(cluster string, going map[application.ID]*step) branchAPIs {
	apis := branchAPIs{staying: map[string]string{}, all: map[string]bool{}}
	for _, name := range slices.Sorted(maps.Keys(in.published.In(cluster))) {
		if id := (application.ID{Cluster: cluster, Name: name}); going[id] == nil {
			for _, api := range in.read.installedAPIs(in.published.Blobs, in.published.Find(id)) {
				apis.staying[api], apis.all[api] = name, true
			}
		}
	}
	for name := range in.desired.In(cluster) {
		if s := going[application.ID{Cluster: cluster, Name: name}]; s != nil && !s.isRemoval() {
			for _, api := range in.read.installedAPIs(in.pending, s.After) {
				apis.all[api] = true
			}
		}
	}
	return apis
}

// installedAPIs returns each kind that an Application's CRDs serve, and each group and version.
func (r *reader) installedAPIs(blobs branch.Reader, app *branch.Application) (apis []string) {
	for _, file := range app.Manifests {
		apis = append(apis, once(r.installed, file.Blob, func() (kinds []string) {
			for _, crd := range onlyDefinitions(r.objects(blobs, []branch.File{file}, "")) {
				kinds = append(kinds, once(r.kindsOfCRD, crd.Hash, func() []string {
					if document := r.parse(crd); document != nil {
						return application.WithAPIs(nil, custom.InstalledKinds(document)...)
					}
					return nil
				})...)
			}
			return kinds
		})...)
	}
	return apis
}

// wrongAnswer returns an error if the step's charts were denied an API that stays on the branch, or shown one that won't be there.
func (in inputs) wrongAnswer(s step, apis branchAPIs) []finding.Finding {
	for _, api := range slices.Sorted(maps.Keys(apis.staying)) {
		if name := apis.staying[api]; in.wasDenied(s, api) {
			return []finding.Finding{heldBecause(fmt.Sprintf("its chart was rendered without %s, which %q still installs on the branch", api, name))[0].
				Fix("Publish %s first, or in the same run.", name)}
		}
	}
	for _, api := range s.After.APIs.Shown {
		if !apis.all[api] && !slices.Contains(s.After.Spec.Cluster.APIVersions, api) && !slices.Contains(in.publishedAPIs(s.ID), api) {
			return []finding.Finding{heldBecause(fmt.Sprintf("its chart was rendered with %s, and this run doesn't publish the CustomResourceDefinition of that", api))[0].
				Fix("Publish the Application that installs it first, or in the same run. If the cluster already serves it, add it to the variable api_versions.")}
		}
	}
	return nil
}

// wasDenied leaves out an API that the step installs itself. A chart that does so only if the API is missing is never shown it.
func (in inputs) wasDenied(s step, api string) bool {
	return s.After.APIs.WasDenied(api) && !slices.Contains(s.After.Spec.Cluster.APIVersions, api) && !slices.Contains(in.read.installedAPIs(in.pending, s.After), api)
}

// publishedAPIs returns those that an Application's published render was shown.
func (in inputs) publishedAPIs(id application.ID) []string {
	record, _ := in.published.Snapshot.State.Application(id)
	return record.APIs
}

// withdrawnAPIs returns an error if only a glob says that the cluster has lost an API that the published render was shown.
// Argo CD leaves the CRDs of an Application that it deletes.
func (in inputs) withdrawnAPIs(s step, apis func() branchAPIs) []finding.Finding {
	absent := s.After.Spec.Cluster.AbsentAPIs
	withdrawn := slices.DeleteFunc(slices.Clone(in.publishedAPIs(s.ID)), func(api string) bool {
		if !absent.MatchAPI(api) || absent.NamesAPI(api) || !in.wasDenied(s, api) {
			return true
		}
		// A CRD that now serves other versions shows that this one is gone.
		return slices.ContainsFunc(slices.Collect(maps.Keys(apis().all)), func(other string) bool { return application.IsSameKind(api, other) })
	})
	if len(withdrawn) == 0 {
		return nil
	}
	return []finding.Finding{finding.Errorf("publish-capability", "the published manifests were rendered with %s, which no Application installs any more, but the cluster may still serve", words.ShortList(withdrawn, 3)).
		Fix(`Argo CD keeps the CustomResourceDefinitions of an Application that it deletes. If the cluster serves it: variable "api_versions" { default = [%[1]q] }. `+
			`If not, add the exact name %[1]q to absent_api_versions, since a glob doesn't count here.`, withdrawn[0])}
}
