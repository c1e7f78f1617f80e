package appset

import (
	"cmp"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/sluice-run/sluice/internal/apps/inventory"
	"github.com/sluice-run/sluice/internal/model/finding"
)

func (x *expansion) clusters(at string, settings any) ([]parameters, error) {
	var g struct {
		Selector metav1.LabelSelector `json:"selector"`
		Values   map[string]string    `json:"values"`
		FlatList bool                 `json:"flatList"`
	}
	if err := decode(at, settings, &g); err != nil {
		return nil, err
	}
	wanted, err := metav1.LabelSelectorAsSelector(&g.Selector)
	if err != nil {
		return nil, finding.Errorf(ruleGenerator, "%s.selector: %v", at, err).Fix("Correct the selector.")
	}
	if x.ClustersIncomplete {
		// In a merge or a flat list, a missing cluster would also change the Applications that remain.
		return nil, finding.Errorf(ruleInventory, "a clusters generator needs the list of clusters, but part of the inventory can't be read").
			Fix("Correct the inventory. Until then, the ApplicationSet's Applications stay as they are.")
	}
	if len(x.Clusters) == 0 {
		return nil, finding.Errorf(ruleInventory, "a clusters generator needs the list of clusters, but there is no inventory").
			Fix("Set the variable inventory to a file or folder of Argo CD's cluster Secrets. Their credentials can be left out.")
	}
	var sets []parameters
	for _, cluster := range x.matching(wanted) {
		sets = append(sets, x.clusterParameters(cluster))
	}
	if wanted.Empty() && !x.Clusters.HasLocal() {
		position := 0
		if x.Version.AtLeast(3, 4) {
			position = len(sets)
		}
		sets = slices.Insert(sets, position, basicParameters(inventory.Cluster{Name: inventory.LocalName, Server: inventory.LocalServer}))
	}
	for _, p := range sets {
		if err := x.addValues(at, g.Values, p); err != nil {
			return nil, err
		}
	}
	if g.FlatList {
		return []parameters{{"clusters": sets}}, nil
	}
	return sets, nil
}

// matching returns one selected cluster for each name, in the order in which an API server would list their Secrets.
func (x *expansion) matching(wanted labels.Selector) inventory.Inventory {
	byName := map[string]inventory.Cluster{}
	for _, cluster := range x.Clusters {
		// The Secret that is generated for a ManagedCluster has the same labels, plus this one.
		cluster.Labels = labels.Merge(cluster.Labels, labels.Set{inventory.LabelSecretType: "cluster"})
		if wanted.Matches(labels.Set(cluster.Labels)) {
			byName[cluster.Name] = cluster
		}
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b inventory.Cluster) int {
		return cmp.Or(cmp.Compare(a.Object, b.Object), cmp.Compare(a.Name, b.Name))
	})
}

func basicParameters(c inventory.Cluster) parameters {
	return parameters{"name": c.Name, "nameNormalized": Normalize(c.Name), "server": c.Server, "project": c.Project}
}

func (x *expansion) clusterParameters(c inventory.Cluster) parameters {
	annotations := maps.Clone(c.Annotations)
	if x.Version.AtLeast(3, 3) {
		for _, name := range []string{"tracking-id", "refresh", "hydrate"} {
			delete(annotations, "argocd.argoproj.io/"+name)
		}
	}
	p := basicParameters(c)
	metadata, prefix := p, "metadata."
	if x.set.Spec.GoTemplate {
		metadata, prefix = parameters{}, ""
		p["metadata"] = metadata
	}
	x.addStringMap(metadata, prefix+"labels", c.Labels)
	x.addStringMap(metadata, prefix+"annotations", annotations)
	return p
}
