package appproject

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/base/suggest"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/argoversion"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/outline"
)

// The rules.
const (
	RuleSignature = "project-signature"
	RuleUnknown   = "project-unknown"
	RuleUnsure    = "project-unsure"

	ruleSource      = "project-source"
	ruleBranch      = "project-branch"
	ruleDestination = "project-destination"
	ruleResource    = "project-resource"
	ruleNamespace   = "project-namespace"
)

// Sync is an Application as it would be synced from the branch.
type Sync struct {
	App *application.Application
	// OwnURL is that of a source with no repoURL, and BranchURL is the repository that App is published with. Each may be unknown.
	OwnURL, BranchURL string
	ArgoCD            argoversion.Version
	Facts
}

// Facts answers the questions that need I/O. It is asked only what a project's rules make necessary.
type Facts interface {
	// Target returns the cluster of the Application's destination, and Resources its objects.
	Target() application.Target
	Resources() []outline.Resource
	// IsNamespaced returns Maybe for a custom kind whose definition isn't known.
	IsNamespaced(group, kind string) Answer
	// CheckSource verifies the revision that a git source was read from. publicKeys are Argo CD's own, if they are known.
	CheckSource(source application.Source, signing *Signing, publicKeys []string) []finding.Finding
	// CheckBranch checks the key that signs the branch.
	CheckBranch(signing *Signing) []finding.Finding
}

// Check returns an error for each reason why an Application's project would refuse a sync, and a warning for what can't be told.
func (r *Registry) Check(sync Sync) []finding.Finding {
	app := sync.App
	name := cmp.Or(app.ArgoCD.Project, Default)
	m := memberOf(app)
	if len(r.origins[name]) > 0 {
		m.namespace = namespaceOf(app)
	}
	origins := r.find(name, m)
	if len(origins) == 0 {
		return r.notFound(name)
	}
	var refused, allowed [][]finding.Finding
	for _, from := range origins {
		if findings := r.checkOrigin(from, name, m, sync); finding.HasError(findings) {
			refused = append(refused, findings)
		} else {
			allowed = append(allowed, findings)
		}
	}
	switch {
	case refused == nil:
		return allowed[0]
	case allowed == nil:
		return refused[0]
	}
	errs := slices.DeleteFunc(slices.Concat(refused...), func(f finding.Finding) bool { return f.Severity != finding.Error })
	// An unsigned source matters most, since Argo CD won't notice it.
	f := errs[max(0, slices.IndexFunc(errs, func(f finding.Finding) bool { return f.Rule == RuleSignature }))]
	return append(allowed[0], finding.Warningf(RuleUnsure, "the AppProject is defined more than once, and in one definition %s", f.Message).At(f.File, f.Line).About("AppProject/"+name).
		Fix("Leave out the files that Argo CD doesn't use with exclude in the argocd task, or set argocd_projects."))
}

func (r *Registry) notFound(name string) []finding.Finding {
	if err := r.files.Unreadable(name); err != nil {
		return cannotBeRead(name, err)
	}
	switch {
	case name == Default:
		return nil
	case r.hasExport:
		known := make([]string, 0, len(r.origins))
		for name := range r.origins {
			known = append(known, name)
		}
		return []finding.Finding{finding.Errorf(RuleUnknown, "the project %s is neither in the repository nor in argocd_projects", name).
			Fix("Add the AppProject, or export the projects again.%s", suggest.Hint(name, known))}
	}
	return []finding.Finding{unseen(name)}
}

func unseen(name string) finding.Finding {
	return finding.Warningf(RuleUnknown, "the AppProject was not found, so its rules are not checked").About("AppProject/"+name).
		Fix("From the branch, Argo CD can't check the original sources or their signatures. %s", exportHint)
}

func cannotBeRead(name string, cause error) []finding.Finding {
	f := finding.From(cause, RuleUnknown)
	return []finding.Finding{finding.Errorf(RuleUnknown, "the project %s has a mistake, so what it allows isn't known", name).At(f.File, f.Line).Fix("Correct the AppProject.")}
}

func (r *Registry) checkOrigin(from *origin, name string, m member, sync Sync) (findings []finding.Finding) {
	if from.isTemplate {
		return []finding.Finding{finding.Warningf(RuleUnsure, "the project %s can't be read as it is written, so its rules are not checked", name).
			At(finding.From(from.mistake, RuleUnsure).File, 0).Fix("%s %s", doubt(name, hasPlaceholder), exportHint)}
	} else if len(from.versions) == 0 {
		return cannotBeRead(name, from.mistake)
	}
	if from.instance != m.instance {
		m.alias = from.instance
	}
	for _, version := range from.versions {
		p, unseenGlobal := r.complete(version, m, sync.Target())
		c := &checker{Sync: sync, Project: p, target: sync.Target(), resources: sync.Resources(), publicKeys: r.settingsOf(m).publicKeys}
		c.checkNamespace(m.namespace)
		c.checkSources()
		c.checkResources(c.checkDestination())
		c.checkSignatures()
		if unseenGlobal != "" {
			c.findings = append(c.findings, unseen(unseenGlobal))
		}
		// The other version would mostly repeat the errors, without a position.
		if findings = c.findings; finding.HasError(findings) {
			break
		}
	}
	return findings
}

// namespaceOf returns the namespace of the Application object, or "" if only Argo CD's own is implied.
func namespaceOf(app *application.Application) string {
	var written struct{ Metadata struct{ Namespace string } }
	_ = json.Unmarshal(app.ArgoCD.Manifest, &written) // It is empty unless the Application came from a manifest.
	return cmp.Or(app.ArgoCD.Namespace, written.Metadata.Namespace)
}

// checker checks one Sync against one Project.
type checker struct {
	Sync
	*Project
	target     application.Target
	resources  []outline.Resource
	publicKeys []string
	findings   []finding.Finding
}

const exportHint = "Save `kubectl get appprojects -A -o yaml` in a file, and name that in the variable argocd_projects."

func (c *checker) add(f finding.Finding) {
	// Doubt doesn't lift these errors: once the branch is signed, Argo CD can't tell that a source wasn't.
	if c.doubt != "" && f.Rule == RuleSignature && f.Severity == finding.Error {
		f = f.Fix("%s %s %s", f.Remedy, c.doubt, exportHint)
	}
	if f = f.At(c.file, c.line); !slices.Contains(c.findings, f) {
		c.findings = append(c.findings, f)
	}
}

// judge reports that the project doesn't allow something, or that it may not.
func (c *checker) judge(answer Answer, rule, what, remedy, toBeSure string) {
	if c.doubt != "" {
		answer, toBeSure = max(answer, Maybe), c.doubt+" "+exportHint
	}
	switch answer {
	case No:
		c.add(finding.Errorf(rule, "the project %s doesn't allow %s", c.Metadata.Name, what).Fix("%s", remedy))
	case Maybe:
		c.add(finding.Warningf(RuleUnsure, "the project %s may not allow %s", c.Metadata.Name, what).Fix("%s", toBeSure))
	}
}

func answerOf(allowed bool) Answer {
	if allowed {
		return Yes
	}
	return No
}

// noIf is the answer for something that seems not to be allowed.
func noIf(isCertain bool) Answer {
	if isCertain {
		return No
	}
	return Maybe
}

func (c *checker) checkNamespace(namespace string) {
	// A project is in Argo CD's namespace.
	if namespace == "" || namespace == c.Metadata.Namespace || c.Metadata.Namespace == "" && c.App.ArgoCD.Namespace == "" {
		return
	}
	c.judge(c.Spec.AllowsNamespace(namespace), ruleNamespace, "Applications in the namespace "+namespace,
		"Add the namespace to its sourceNamespaces, or move the Application to Argo CD's namespace.", "Sluice can't evaluate one of the regular expressions in its sourceNamespaces.")
}

const scopedHint = "If a repository's Secret or a global project allows it, put that in the file that argocd_projects names."

func (c *checker) checkSources() {
	for _, source := range c.App.Sources {
		// A source with no URL was never Argo CD's to read.
		if source.RepoURL != "" {
			c.judge(answerOf(c.Spec.AllowsSource(source.RepoURL)), ruleSource, "the repository "+redact.URLs(source.RepoURL),
				"Add it to the project's sourceRepos, or use another source. "+scopedHint, "")
		}
	}
	if c.BranchURL == "" || c.Spec.AllowsSource(c.BranchURL) {
		return
	}
	if slices.ContainsFunc(c.App.Sources, func(s application.Source) bool { return s.RepoURL == c.BranchURL }) {
		// That has been reported.
		return
	}
	c.judge(No, ruleBranch, "the repository of the rendered branch, "+redact.URLs(c.BranchURL),
		"Add it to the project's sourceRepos, or set the variable repo_url to a spelling that it has. "+scopedHint, "")
}

const inventoryHint = "The project names clusters in another way than the Application does. Set the variable inventory, so that Sluice knows both the name and the server."

func (c *checker) allowsNamespace(namespace string) Answer {
	to := c.target.Destination()
	to.Namespace = namespace
	answer := c.Spec.AllowsDestination(to)
	if answer == No && to.Server == "" && to.Name == c.App.Cluster.Instance {
		// A hub is often registered under its name with the server of the cluster that Argo CD runs in.
		to.Server = application.LocalServer
		return min(c.Spec.AllowsDestination(to), Maybe)
	}
	return answer
}

// describe leaves out the cluster's name, so that the report can fold the findings of many clusters.
func describe(namespace string) string {
	if namespace == "" {
		return "the Application's cluster with no namespace"
	}
	return "the namespace " + namespace + " on the Application's cluster"
}

func (c *checker) checkDestination() Answer {
	answer := c.allowsNamespace(c.App.Destination.Namespace)
	c.judge(answer, ruleDestination, describe(c.App.Destination.Namespace), "Add that to the project's destinations, or change the Application's. If the cluster has another name in Argo CD, set the variable inventory.", inventoryHint)
	if c.Spec.PermitOnlyProjectScopedClusters && answer != No && !c.hasCluster(c.target) {
		c.judge(noIf(c.target.IsInInventory), ruleDestination, "a cluster that doesn't belong to it",
			"Set project in the cluster's Secret, or turn off permitOnlyProjectScopedClusters.", "Set the variable inventory, so that Sluice knows each cluster's project.")
	}
	return answer
}

// checkResources takes the answer for the Application's own destination, whose cause it doesn't report again.
func (c *checker) checkResources(ofDestination Answer) {
	for _, r := range c.resources {
		scope := c.IsNamespaced(r.Group, r.Kind)
		// Most custom kinds are namespaced, and the others mostly say so in their names.
		isNamespaced := scope == Yes || scope == Maybe && !strings.HasPrefix(r.Kind, "Cluster")
		kind, namespace := strings.TrimSuffix(r.Kind+"."+r.Group, "."), cmp.Or(r.Namespace, c.App.Destination.Namespace)
		what, lists := "the kind "+kind, "namespaceResourceWhitelist and namespaceResourceBlacklist"
		if !isNamespaced {
			what, lists = "the cluster-scoped "+kind+" "+r.Name, "clusterResourceWhitelist and clusterResourceBlacklist"
		}
		answer := answerOf(c.Spec.AllowsKind(r.Group, r.Kind, r.Name, isNamespaced))
		if answer == No && scope == Maybe && (r.Namespace == "" || !isNamespaced) && c.Spec.AllowsKind(r.Group, r.Kind, r.Name, !isNamespaced) {
			answer = Maybe
		}
		c.judge(answer, ruleResource, what, "Change the project's "+lists+", or remove the object.",
			"That depends on whether the kind is namespaced. Put its CustomResourceDefinition in schemas/crds/, or run `sluice schemas pull`.")
		if isNamespaced && namespace != c.App.Destination.Namespace {
			if answer := c.allowsNamespace(namespace); answer != ofDestination {
				c.judge(answer, ruleDestination, "objects in "+describe(namespace), "Add that to the project's destinations, or change the namespace of the "+r.Kind+".", inventoryHint)
			}
		}
	}
	c.checkCreatedNamespace()
}

// checkCreatedNamespace checks the Namespace that Argo CD adds to a sync if it is missing, or if the Application manages its metadata.
func (c *checker) checkCreatedNamespace() {
	namespace := c.App.Destination.Namespace
	if namespace == "" || c.Spec.AllowsKind("", "Namespace", namespace, false) || slices.Contains(c.resources, outline.Resource{Kind: "Namespace", Name: namespace}) {
		return
	}
	var policy struct {
		SyncOptions              []string
		ManagedNamespaceMetadata *struct{}
	}
	if json.Unmarshal(c.App.ArgoCD.SyncPolicy, &policy) == nil && slices.Contains(policy.SyncOptions, "CreateNamespace=true") {
		c.judge(noIf(policy.ManagedNamespaceMetadata != nil), ruleResource, "the Namespace that CreateNamespace=true adds to the sync",
			"Allow the Namespace in the project's clusterResourceWhitelist, or remove managedNamespaceMetadata.",
			"The sync fails unless the namespace exists. Remove the option, or allow the Namespace in the project's clusterResourceWhitelist.")
	}
}

func (c *checker) checkSignatures() {
	check := func(url string, verify func(*Signing) []finding.Finding) {
		signing, err := c.Spec.SigningOf(url)
		if err != nil {
			c.add(finding.Errorf(RuleSignature, "the project %s allows no commit of %s, because %v", c.Metadata.Name, redact.URLs(url), err).Fix("Correct the project's sourceIntegrity."))
		} else if signing != nil {
			for _, f := range verify(signing) {
				f.Message = fmt.Sprintf("the project %s requires signed commits, and %s", c.Metadata.Name, f.Message)
				c.add(f)
			}
		}
	}
	for _, source := range c.App.Sources {
		if source.Chart == "" && !strings.HasPrefix(source.RepoURL, "oci://") {
			check(cmp.Or(source.RepoURL, c.OwnURL, c.BranchURL), func(s *Signing) []finding.Finding { return c.CheckSource(source, s, c.publicKeys) })
		} else if len(c.Spec.SignatureKeys) > 0 && !c.ArgoCD.AtLeast(3, 5) {
			c.add(finding.Errorf(RuleSignature, "the project %s requires signed commits, and before 3.5 Argo CD then refuses every source that is not in git", c.Metadata.Name).
				Fix("Commit the chart to a git repository, or move the Application to another project."))
		}
	}
	check(c.BranchURL, c.CheckBranch)
}
