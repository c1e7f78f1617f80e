// Package inventory reads the list of existing clusters from exported Argo CD cluster Secrets or ManagedCluster objects.
package inventory

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/source"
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

// IncompleteError has an error for each file or entry that can't be read. Read returns the other clusters with it.
type IncompleteError struct{ Problems []finding.Finding }

func (e *IncompleteError) Error() string { return e.Problems[0].Error() }

// Unwrap returns the first problem.
func (e *IncompleteError) Unwrap() error { return e.Problems[0] }

// Read reads the file or folder at location. It looks in the tree first, and then on disk relative to dir, because exported Secrets are
// seldom committed. An empty location returns an empty Inventory. The error is or wraps a finding.
func Read(reader *source.Reader, dir, location string) (Inventory, error) {
	if location == "" {
		return nil, nil
	}
	_, files, problems, err := ReadFiles(reader, dir, location)
	if err != nil {
		return nil, finding.From(err, ruleInvalid).Fix("Point inventory at a file or folder of Argo CD cluster Secrets or ManagedClusters.")
	}
	return Parse(location, files, problems)
}

// Parse is the rest of Read, for what ReadFiles returns.
func Parse(location string, files []source.Content, problems []finding.Finding) (Inventory, error) {
	var found Inventory
	ids := map[string]string{}
	for _, file := range files {
		clusters, more := parse(file)
		problems = append(problems, more...)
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
	if problems != nil {
		return found, &IncompleteError{problems}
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

func isManifest(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, path.Ext(name))
}

// ReadFiles returns the manifest files of an export, wherever Read would find it. Their paths start with root.
func ReadFiles(reader *source.Reader, dir, location string) (root string, files []source.Content, problems []finding.Finding, err error) {
	root = path.Clean(filepath.ToSlash(location))
	if files, problems, err = readFromTree(reader, root); errors.Is(err, fs.ErrNotExist) {
		root, files, err = readFromDisk(dir, location)
	}
	return root, files, problems, err
}

func readFromTree(reader *source.Reader, location string) (files []source.Content, problems []finding.Finding, err error) {
	if !fs.ValidPath(location) {
		return nil, nil, fs.ErrNotExist
	}
	names, err := reader.Walk(location, func(name string, isDir bool) bool { return !isDir && !isManifest(name) })
	for _, name := range names {
		if content, err := reader.ReadFile(name); err != nil {
			problems = append(problems, finding.From(err, source.RuleUnreadable).At(name, 1))
		} else {
			files = append(files, content)
		}
	}
	return files, problems, err
}

func readFromDisk(dir, location string) (root string, files []source.Content, err error) {
	if !filepath.IsAbs(location) {
		location = filepath.Join(dir, location)
	}
	if root, err = filepath.EvalSymlinks(location); err != nil {
		return "", nil, err
	}
	err = filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || name != root && !isManifest(name) {
			return err
		}
		data, err := os.ReadFile(name)
		files = append(files, source.Content{Path: name, Data: data})
		return err
	})
	return root, files, err
}
