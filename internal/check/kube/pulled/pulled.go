// Package pulled reads the files that `sluice schemas pull` writes to a repository: one per cluster, with its version and schemas.
package pulled

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/base/memo"
	"github.com/sluice-run/sluice/internal/base/suggest"
	"github.com/sluice-run/sluice/internal/check/kube/catalog"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/source"
)

// RuleUnreadable is the rule id for a schema file or URL that can't be read.
const RuleUnreadable = "schema-unreadable"

const ruleUnused = "schema-unused"

// Path returns the path of a cluster's file, relative to the repository root.
func Path(cluster string) string { return folder + "/" + cluster + ".json" }

const folder = "schemas/clusters"

// File is what was pulled from one cluster.
type File struct {
	source.Content
	Catalog *catalog.Catalog
}

// Files parses each distinct file once. It is safe for concurrent use.
type Files struct {
	tree    *source.Tree
	parsed  memo.Map[string, *catalog.Catalog]
	builtin memo.Map[int, []string]
}

// In returns the files in tree. Pass the run's own tree and not a pin's, because a pin doesn't change what the API server serves.
func In(tree *source.Tree) *Files {
	f := &Files{tree: tree}
	f.parsed.Budget = 16 << 20
	return f
}

// Of returns a cluster's file, or nil if it has none. The error is a finding.
func (f *Files) Of(cluster string) (*File, error) {
	content, err := f.tree.Reader().ReadFile(Path(cluster))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	parsed, err := f.parsed.GetSized(content.ID, len(content.Data), func() (*catalog.Catalog, error) { return catalog.Parse(content.Data) })
	if syntax, ok := errors.AsType[*catalog.SyntaxError](err); ok {
		return nil, finding.Errorf(RuleUnreadable, "the pulled schemas can't be read: %v", syntax).At(content.Path, syntax.Line).
			Fix("Run `sluice schemas pull` for the cluster again, or delete the file.")
	}
	return &File{content, parsed}, err
}

// OldestRelease returns the lowest Kubernetes version among the files that can be read, or "".
func (f *Files) OldestRelease() string {
	var oldest *catalog.Catalog
	names, _ := f.tree.Reader().ReadDir(folder)
	for _, name := range names {
		if file, err := f.Of(strings.TrimSuffix(name, ".json")); file != nil && err == nil && (oldest == nil || file.Catalog.Minor() < oldest.Minor()) {
			oldest = file.Catalog
		}
	}
	if oldest == nil {
		return ""
	}
	return oldest.Release()
}

// WarnUnused returns a warning for each file whose name matches no cluster, and which therefore has no effect.
func (f *Files) WarnUnused(clusters []string) (findings []finding.Finding) {
	// A missing folder means that there are no files.
	names, _ := f.tree.Reader().ReadDir(folder)
	for _, name := range names {
		if cluster, ok := strings.CutSuffix(name, ".json"); ok && !slices.Contains(clusters, cluster) {
			findings = append(findings, finding.Warningf(ruleUnused, "no cluster is named %q, so these schemas are not used.%s", cluster, suggest.Hint(cluster, clusters)).
				At(Path(cluster), 0).Fix("Rename the file after its cluster, or delete it."))
		}
	}
	return findings
}

// Declared holds the configured settings for a cluster's API server.
type Declared struct {
	// KubeVersion overrides the pulled version, which overrides DefaultKubeVersion.
	KubeVersion, DefaultKubeVersion string
	// APIVersions are added to the pulled or built-in ones. If anything was pulled, that is complete, so AbsentAPIs gains "*".
	APIVersions, AbsentAPIs []string
	// NoBuiltin is true to leave out the APIs of the Kubernetes version when nothing was pulled.
	NoBuiltin bool
}

// Describe sets the Kubernetes version and the APIs that charts see on a cluster. It sets the version even if it fails.
func (f *Files) Describe(c *application.Cluster, d Declared) error {
	file, err := f.Of(c.Name)
	if file != nil && err == nil {
		c.KubeVersion, c.AbsentAPIs = cmp.Or(d.KubeVersion, file.Catalog.Release()), append(application.Globs{application.AllAPIs}, d.AbsentAPIs...)
		c.APIVersions = application.WithAPIs(file.Catalog.APIVersions(), d.APIVersions...)
		return nil
	}
	c.KubeVersion, c.AbsentAPIs = cmp.Or(d.KubeVersion, d.DefaultKubeVersion), d.AbsentAPIs
	var builtin []string
	if minor, parseErr := catalog.ParseMinor(c.KubeVersion); err == nil && parseErr == nil && !d.NoBuiltin {
		builtin, err = f.builtin.Get(minor, func() ([]string, error) { return catalog.DefaultAPIVersions(minor) })
	}
	c.APIVersions = application.WithAPIs(builtin, d.APIVersions...)
	return err
}
