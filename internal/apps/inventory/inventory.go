// Package inventory reads the list of existing clusters from exported Argo CD cluster Secrets or ManagedCluster objects.
package inventory

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/model/yamlfile"
)

const (
	ruleInvalid = "inventory-invalid"
	// LabelClusterID is the label that distinguishes two clusters with the same name.
	LabelClusterID = "clusterID"
	// LabelSecretType is the label whose value is "cluster" on a cluster Secret.
	LabelSecretType = "argocd.argoproj.io/secret-type"
)

// Cluster is one Secret or ManagedCluster, without its credentials.
type Cluster struct {
	Name, Server, Project string
	Labels, Annotations   map[string]string
	// Object is the name of the Secret or ManagedCluster itself.
	Object string
	// Managed is true for a ManagedCluster and false for a Secret.
	Managed bool
}

// Inventory lists clusters in the order of their files. It is empty only if no inventory is configured.
type Inventory []Cluster

// Read reads the file or folder at location. It looks in the tree first, and then on disk relative to dir, because exported Secrets are
// seldom committed. An empty location returns an empty Inventory. The error is a finding.
func Read(reader *source.Reader, dir, location string) (Inventory, error) {
	if location == "" {
		return nil, nil
	}
	files, err := readFromTree(reader, path.Clean(filepath.ToSlash(location)))
	if errors.Is(err, fs.ErrNotExist) {
		files, err = readFromDisk(dir, location)
	}
	if err != nil {
		return nil, finding.From(err, ruleInvalid).Fix("Point inventory at a file or folder of Argo CD cluster Secrets or ManagedClusters.")
	}
	var found Inventory
	ids := map[string]string{}
	for _, file := range files {
		clusters, err := parse(file)
		if err != nil {
			return nil, err
		}
		for _, cluster := range clusters {
			earlier, id := ids[cluster.Name], cluster.Labels[LabelClusterID]
			if earlier != "" && id != "" && earlier != id {
				return nil, finding.Errorf(ruleInvalid, "the cluster %q is listed twice, with different %s labels", cluster.Name, LabelClusterID).
					At(file.Path, 0).Fix("Remove the stale entry.")
			}
			ids[cluster.Name] = cmp.Or(id, earlier)
		}
		found = append(found, clusters...)
	}
	if len(found) == 0 {
		return nil, finding.Errorf(ruleInvalid, "the inventory holds no cluster").At(location, 0).
			Fix("Export ManagedClusters, or Secrets labelled argocd.argoproj.io/secret-type=cluster.")
	}
	return found, nil
}

// Labels returns each cluster's labels by name. Entries with the same name are merged.
func (i Inventory) Labels() map[string]map[string]string {
	labels := map[string]map[string]string{}
	for _, cluster := range i {
		if labels[cluster.Name] == nil {
			labels[cluster.Name] = map[string]string{}
		}
		maps.Copy(labels[cluster.Name], cluster.Labels)
	}
	return labels
}

// object has only the fields that are needed. It omits a Secret's config, which holds the credentials.
type object struct {
	Metadata   struct{ Labels, Annotations map[string]string }
	Data       struct{ Name, Server, Project []byte }
	StringData struct{ Name, Server, Project string }
	Spec       struct{ ManagedClusterClientConfigs []struct{ URL string } }
}

func parse(file source.Content) (clusters []Cluster, err error) {
	documents, err := manifest.ParseStream(file.Data)
	if err != nil {
		return nil, yamlfile.SyntaxError(file.Path, err)
	}
	for _, document := range documents {
		if document.Kind != "Secret" && document.Kind != "ManagedCluster" {
			continue
		}
		var o object
		if json.Unmarshal(document.JSON, &o) != nil {
			return nil, finding.Errorf(ruleInvalid, "%s has a label that is not a string, or a name that is not base64", document.Label()).
				At(file.Path, 0).Fix("Quote the value of every label and annotation.")
		}
		if document.Kind == "ManagedCluster" || o.Metadata.Labels[LabelSecretType] == "cluster" {
			clusters = append(clusters, o.cluster(document))
		}
	}
	return clusters, nil
}

func (o object) cluster(document *manifest.Document) Cluster {
	// kubectl and kapp each keep a copy of the whole Secret in an annotation.
	maps.DeleteFunc(o.Metadata.Annotations, func(key, _ string) bool {
		return slices.Contains([]string{"kubectl.kubernetes.io/last-applied-configuration", "kapp.k14s.io/original"}, key)
	})
	cluster := Cluster{
		Name:        cmp.Or(o.StringData.Name, string(o.Data.Name), document.Name),
		Server:      cmp.Or(o.StringData.Server, string(o.Data.Server)),
		Project:     cmp.Or(o.StringData.Project, string(o.Data.Project)),
		Labels:      o.Metadata.Labels,
		Annotations: o.Metadata.Annotations,
		Object:      document.Name,
		Managed:     document.Kind == "ManagedCluster",
	}
	if configs := o.Spec.ManagedClusterClientConfigs; len(configs) > 0 {
		cluster.Server = configs[0].URL
	}
	return cluster
}

func isManifest(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, path.Ext(name))
}

func readFromTree(reader *source.Reader, location string) (files []source.Content, err error) {
	if !fs.ValidPath(location) {
		return nil, fs.ErrNotExist
	}
	names, err := reader.Walk(location, func(name string, isDir bool) bool { return !isDir && !isManifest(name) })
	for i := 0; err == nil && i < len(names); i++ {
		var content source.Content
		content, err = reader.ReadFile(names[i])
		files = append(files, content)
	}
	return files, err
}

func readFromDisk(dir, location string) (files []source.Content, err error) {
	if !filepath.IsAbs(location) {
		location = filepath.Join(dir, location)
	}
	root, err := filepath.EvalSymlinks(location)
	if err != nil {
		return nil, err
	}
	err = filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || name != root && !isManifest(name) {
			return err
		}
		data, err := os.ReadFile(name)
		files = append(files, source.Content{Path: name, Data: data})
		return err
	})
	return files, err
}
