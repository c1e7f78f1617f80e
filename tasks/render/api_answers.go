package render

import (
	"maps"
	"slices"

	"github.com/sluice-run/sluice/internal/model/application"
)

// installedAPIs has the APIs that CRDs add to one cluster: each kind, and each group and version.
type installedAPIs map[string]bool

func (i installedAPIs) add(apis ...string) {
	for _, api := range apis {
		if group, version, _ := application.SplitAPI(api); group != "" {
			i[api], i[group+"/"+version] = true, true
		}
	}
}

// apiAnswers is what a cluster's CRDs say about the APIs that a chart asks about.
type apiAnswers struct{ served, absent []string }

func (a apiAnswers) equal(other apiAnswers) bool {
	return slices.Equal(a.served, other.served) && slices.Equal(a.absent, other.absent)
}

// answer leaves out the APIs in withheld. A kind is absent if its CRD has only other versions.
func (i installedAPIs) answer(asked, withheld []string) (a apiAnswers) {
	all := slices.Sorted(maps.Keys(i))
	for _, api := range all {
		if (slices.Contains(asked, api) || slices.Contains(asked, application.AllAPIs)) && !slices.Contains(withheld, api) {
			a.served = append(a.served, api)
		}
	}
	for _, api := range asked {
		if !i[api] && slices.ContainsFunc(all, func(other string) bool { return application.IsSameKind(api, other) }) {
			a.absent = append(a.absent, api)
		}
	}
	return a
}

// apiHistory is what the drafts of one Application have shown so far.
type apiHistory struct {
	// asked is sorted. A chart that is shown an API doesn't ask about it again, so this has the questions of every draft.
	asked []string
	// installed has the APIs that any draft added to the Application's own cluster.
	installed installedAPIs
	// withheld are those that the Application installs only while it doesn't see them. Showing them would remove their CRDs.
	withheld []string
}

// next returns the answers for the next draft. given are those of the last one, and cluster has the CRDs of every latest draft.
func (h *apiHistory) next(given apiAnswers, cluster installedAPIs) apiAnswers {
	for _, api := range given.served {
		if h.installed[api] && !cluster[api] {
			h.withheld = append(h.withheld, api)
		}
	}
	return cluster.answer(h.asked, h.withheld)
}
