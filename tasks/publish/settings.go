package publish

import (
	"cmp"
	"maps"
	"strings"
	"time"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/gocty"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/sluice-run/sluice/hcl"
	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/branch"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/remote/git"
	"github.com/sluice-run/sluice/internal/task"
)

const manifestsSetting, requireSetting = "manifests", "require"

type settings struct {
	// layout has no RepoURL if none was set or found.
	layout branch.Layout
	// repoURLIsSet is false if layout's RepoURL is only a default. See repoURL.
	repoURLIsSet bool
	// repository is where to publish, credentials included. It is empty for the source repository.
	repository string
	// hasClusterBranch is false if every cluster is on the main branch.
	hasClusterBranch bool
	clusterBranch    *hcl.Deferred[string]
	namespace        func(instance string) (string, error)
	stagingSuffix    string
	allOrNothing     bool
	maxRemovals      int
	protectedKinds   []string
	hydrator         bool
	timeout          time.Duration

	// sourceURL is the source repository's URL as Argo CD has it, without a password or token.
	sourceURL string
	position  func(name string) (file string, line int)
}

func defaults() settings {
	return settings{
		layout:        branch.Layout{Branch: "rendered", BootstrapSettings: branch.BootstrapSettings{Namespace: "argocd", Project: "default"}},
		clusterBranch: &hcl.Deferred[string]{},
		namespace:     func(string) (string, error) { return "", nil },
		maxRemovals:   5,
	}
}

func decode(block task.Settings) settings {
	block.Input(manifestsSetting, task.Manifests)
	block.OptionalInput(requireSetting)
	s, d := block.Settings, defaults()

	d.position, d.sourceURL = s.Position, redact.RepositoryURL(s.Var("repo_url"))
	if d.repository = hcl.Get(s, "repository", ""); strings.HasPrefix(d.repository, "-") {
		s.Invalid("repository", "a URL can't start with a dash.")
	}
	d.layout.RepoURL = cmp.Or(redact.RepositoryURL(hcl.Get(s, "repo_url", "")), redact.URLs(d.repository), d.sourceURL)
	d.repoURLIsSet = setsRepoURL(s)

	if d.layout.Branch = hcl.Get(s, "branch", cmp.Or(s.Var("branch"), d.layout.Branch)); !git.ValidBranch(d.layout.Branch) {
		s.Invalid("branch", "%q is not a name that git allows for a branch.", d.layout.Branch)
	}
	d.clusterBranch = hcl.Defer[string](s, "cluster_branch", map[string]cty.Type{"cluster": clusterValue(&application.Cluster{}).Type()})
	d.hasClusterBranch = s.Has("cluster_branch")
	d.stagingSuffix = hcl.Get(s, "staging_suffix", "")
	if strings.Contains(d.stagingSuffix, "/") || !git.ValidBranch("a"+d.stagingSuffix) {
		s.Invalid("staging_suffix", `%q can't end the name of a branch. Try "-next".`, d.stagingSuffix)
	}

	d.namespace = task.ArgoNamespace(s)
	d.layout.Namespaces.Configured = func(hub string) string {
		namespace, _ := d.namespace(hub) // The collector holds the Applications of a hub for which this fails.
		return namespace
	}
	if d.layout.Project = hcl.Get(s, "argocd_project", d.layout.Project); len(validation.IsDNS1123Subdomain(d.layout.Project)) > 0 {
		s.Invalid("argocd_project", "%q is not the name of a project.", d.layout.Project)
	}
	d.layout.FilePerObject = s.OneOf("file_per", "application", "object") == "object"
	d.allOrNothing = s.OneOf("on_failure", "hold", "publish_nothing") == "publish_nothing"
	if d.maxRemovals = hcl.Get(s, "max_removals", d.maxRemovals); d.maxRemovals < 0 {
		s.Invalid("max_removals", "it can't be negative.")
	}
	if d.protectedKinds = s.VarList("protected_kinds"); s.Has("protected_kinds") {
		d.protectedKinds = hcl.Get[[]string](s, "protected_kinds", nil)
	}
	checkGlobs(s, "protected_kinds", d.protectedKinds, kindPattern, "a kind with its API group, such as Cluster.postgresql.cnpg.io")
	d.timeout, _ = time.ParseDuration(hcl.Get(s, "timeout", "")) // The scheduler reports an invalid value.
	d.hydrator = hcl.Get(s, "hydrator_metadata", false)
	return d
}

// IsStaged reports whether a task is a publish task whose changes wait on a staging branch.
func IsStaged(publisher task.Task) bool { return settingsOf(publisher).stagingSuffix != "" }

// targetBranch returns the branch that gets the commits: the staging branch, if there is one.
func (s *settings) targetBranch() string { return s.layout.Branch + s.stagingSuffix }

// branchOf returns the branch that holds a cluster's manifests. The error is a finding.
func (s *settings) branchOf(cluster *application.Cluster) (string, error) {
	name, err := s.clusterBranch.Get(func() map[string]cty.Value { return map[string]cty.Value{"cluster": clusterValue(cluster)} }, s.layout.Branch)
	if err == nil && !git.ValidBranch(name) {
		err = finding.Errorf("config-invalid", `Invalid "cluster_branch": %q is not a name that git allows for a branch.`, name).At(s.position("cluster_branch"))
	}
	return name, err
}

// clusterValue returns the value of `cluster` in expressions.
func clusterValue(c *application.Cluster) cty.Value {
	// These conversions can't fail. They work on copies, because a nil map or slice would become null.
	labels, _ := gocty.ToCtyValue(maps.Collect(maps.All(c.Labels)), cty.Map(cty.String))
	layers, _ := gocty.ToCtyValue(append([]string{}, c.Layers...), cty.List(cty.String))
	return cty.ObjectVal(map[string]cty.Value{
		"name": cty.StringVal(c.Name), "instance": cty.StringVal(c.Instance), "revision": cty.StringVal(c.Revision),
		"labels": labels, "value_files": layers,
	})
}

// layoutWithURL returns the layout with url, or with a placeholder if that is empty.
func (s *settings) layoutWithURL(run task.Run, url string) branch.Layout {
	layout := s.layout
	if layout.RepoURL = url; layout.RepoURL == "" {
		layout.RepoURL = branch.PlaceholderURL
		run.Report(application.ID{}, branch.NoRepoURL())
	}
	return layout
}
