package runner

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-run/sluice/hcl"
	"github.com/sluice-run/sluice/internal/base/memo"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/model/trust"
	"github.com/sluice-run/sluice/internal/remote/git"
	"github.com/sluice-run/sluice/internal/render/tool"
	"github.com/sluice-run/sluice/internal/runtimes"
	"github.com/sluice-run/sluice/internal/task"
	"github.com/sluice-run/sluice/pipelines"
)

// This file decides what the session's revision may ask of this machine. source_branch.go finds out what the source branch asks.

// newTrust returns nil if the session's revision can't be someone else's unreviewed work, or if the user vouches for it.
func (s *session) newTrust(ctx context.Context) trust.Check {
	switch {
	case s.baseline != nil:
		return s.recordAccess
	case s.Trust || s.publishing && !s.publish.DryRun:
		return nil
	case s.checkout == nil && s.replay != nil:
		return func(trust.Access) error { return errors.New("there is no source branch outside a git repository") }
	case s.checkout == nil || s.tree.Commit == "" && s.replay == nil:
		return nil
	}
	branch := newSourceBranch(ctx, s)
	var answers memo.Map[trust.Access, struct{}]
	return func(asked trust.Access) error {
		_, why := answers.Get(asked, func() (none struct{}, _ error) {
			if a := s.comparable(asked); !s.needsNoBranch(ctx, a) {
				return none, branch.has(a)
			}
			return none, nil
		})
		return why
	}
}

func isPath(a trust.Access) bool { return a.Kind == trust.Repository || a.Kind == trust.File }

// comparable gives a path one spelling. For a path in the checkout, it adds what the revision has put there to redirect it.
// It doesn't clean the path, because .. after a symbolic link leads elsewhere.
func (s *session) comparable(a trust.Access) trust.Access {
	if !isPath(a) {
		return a
	}
	if name, isURL := strings.CutPrefix(a.Name, "file://"); isURL && filepath.IsAbs(name) {
		a.Name = name
	}
	if a.Name = strings.TrimSuffix(a.Name, "/"); a.Kind == trust.Repository {
		a.Name = strings.TrimSuffix(a.Name, "/.git")
	}
	if name := s.pathInTree(a.Name); name != "" && name != "." {
		a.Content = redirections(s.tree, name, a.Kind == trust.Repository)
	}
	return a
}

// pathInTree returns an absolute path as one from the top of the working tree, or "" if it is not in there.
func (s *session) pathInTree(name string) string {
	if !filepath.IsAbs(name) || !s.hasWorkingTree() {
		return ""
	}
	// The folder that the command runs in may be behind a symbolic link.
	relative, _ := filepath.Rel(s.workDir, name)
	for _, spelling := range []string{name, relative} {
		if inTree, err := s.fromRoot(spelling); err == nil {
			return inTree
		}
	}
	return ""
}

// redirections lists the symbolic links of a tree that are on the way to a path, or below it.
// For a repository it lists every file there, because committed files can make a repository that borrows another's objects.
func redirections(tree *source.Tree, name string, isRepository bool) string {
	var found []string
	for _, entry := range tree.Files() {
		isBelow := strings.HasPrefix(entry.Path+"/", name+"/") || isRepository && strings.HasPrefix(entry.Path+"/", name+".git/")
		if entry.Kind == source.Symlink && (isBelow || strings.HasPrefix(name, entry.Path+"/")) || isRepository && isBelow && entry.Kind == source.File {
			found = append(found, entry.Path+" "+entry.ID)
		}
	}
	slices.Sort(found)
	return strings.Join(found, "\n")
}

// needsNoBranch reports whether a is for the repository itself, or for something that the user has named.
func (s *session) needsNoBranch(ctx context.Context, a trust.Access) bool {
	if a.Kind == trust.KubeContext {
		return strings.Contains(s.givenVar("lookup_contexts"), strconv.Quote(a.Name))
	}
	if !isPath(a) || a.Content != "" {
		return false
	}
	if _, err := os.Lstat(a.Name); errors.Is(err, fs.ErrNotExist) && a.Kind == trust.File && s.pathInTree(a.Name) != "" && a.Name == filepath.Clean(a.Name) {
		// It is a misspelt path of the repository, which has a better message.
		return true
	}
	named := []string{s.givenVar("inventory"), s.givenVar("generator_parameters"), s.givenVar("argocd_projects")}
	if name := s.givenVar("credentials"); name != "" {
		named = append(named, resolve(s.root(), name))
	}
	if a.Kind == trust.Repository {
		named = append([]string{s.root(), s.workDir, s.givenVar("repo_url")}, s.namedPaths...)
	}
	for _, pair := range slices.Concat(s.Vars, s.Clones) {
		_, value, _ := strings.Cut(pair, "=")
		named = append(named, value)
	}
	isNamed := func(name string) bool {
		return name != "" && s.comparable(trust.Access{Kind: a.Kind, Name: git.AbsoluteURL(s.workDir, name)}) == a
	}
	return slices.ContainsFunc(named, isNamed) || a.Kind == trust.Repository && isNamed(s.checkout.OriginURL(ctx))
}

// givenVar returns the value that the command line or the environment gives a variable, or "".
func (o Options) givenVar(name string) string {
	given := os.Getenv(hcl.EnvironmentPrefix + name)
	for _, pair := range o.Vars {
		if value, ok := strings.CutPrefix(pair, name+"="); ok {
			given = value
		}
	}
	return given
}

// declaredAccesses lists what the configuration and the chosen pipeline ask for, as far as that is known without running them.
func (s *session) declaredAccesses() (all []trust.Access) {
	add := func(kind trust.Kind, names ...string) {
		for _, name := range names {
			a := trust.Access{Kind: kind, Name: name}
			if name != "" && isPath(a) {
				a.Name = git.AbsoluteURL(s.workDir, name)
			}
			all = append(all, a)
		}
	}
	for _, clone := range s.repositories.Clones {
		add(trust.Repository, clone.Path)
	}
	variables := s.config.Overrides()
	for _, name := range variables.FromEnvironment {
		all = append(all, variableAccess(name, variables.Sensitive[name]), variableAccess(name, true))
	}
	// `check` reads the branch of another pipeline's publish task.
	for _, blocks := range s.config.Pipelines {
		for _, t := range blocks {
			switch block := t.Settings; t.Kind {
			case "fetch":
				add(trust.Repository, hcl.Get(block, "url", ""))
			case "publish":
				add(trust.Repository, hcl.Get(block, "repository", ""))
			case "argocd", "cascade", "declared":
				add(trust.File, hcl.Get(block, "inventory", block.Var("inventory")), hcl.Get(block, "generator_parameters", block.Var("generator_parameters")), block.Var("argocd_projects"))
			case "render":
				add(trust.KubeContext, slices.Collect(maps.Values(hcl.Get(block, "lookup_contexts", block.VarMap("lookup_contexts"))))...)
			}
		}
	}
	for _, step := range s.steps() {
		all = slices.Concat(all, s.mountAccesses(step), []trust.Access{containerAccess(step)})
		for _, t := range toolsOf(step) {
			all = append(all, t.Access(step.Container))
		}
	}
	return all
}

func (s *session) steps() []pipelines.Step {
	if s.graph == nil {
		return nil
	}
	return s.graph.Steps()
}

func toolsOf(step pipelines.Step) []*tool.Tool {
	if user, ok := step.Task.(tool.User); ok {
		return user.Tools()
	}
	return nil
}

func variableAccess(name string, isSensitive bool) trust.Access {
	a := trust.Access{Kind: trust.Variable, Name: hcl.EnvironmentPrefix + name}
	if !isSensitive {
		a.Content = "not sensitive"
	}
	return a
}

func containerAccess(step pipelines.Step) trust.Access {
	return trust.Access{Kind: trust.Container, Content: step.Kind + " " + step.Container.Identity()}
}

func (s *session) mountAccesses(step pipelines.Step) (all []trust.Access) {
	for _, m := range step.Container.Mounts {
		all = append(all, trust.Access{Kind: trust.File, Name: resolve(s.root(), m.Source)})
	}
	return all
}

// refusedVariables has a finding for each variable that would bring in more of the environment than on the source branch, or unmask it.
func (s *session) refusedVariables(variables hcl.Overrides) (refused []finding.Finding) {
	// A tool can ask for any variable. For a run record, the environment is how the user supplies what was left out.
	if s.runsAnyTool || s.replay != nil {
		return nil
	}
	for _, name := range variables.FromEnvironment {
		if err := s.trust.Allow(variableAccess(name, variables.Sensitive[name])); err != nil {
			refused = append(refused, finding.From(err, trust.RuleAccess).
				Fix("If the source branch declares %s as sensitive, keep it so. If the variable is new, set it with --var. If you trust this revision, pass --trust.", name))
		}
	}
	return refused
}

// usesContainers is false for the local runtime, which starts no container for a container block.
func (s *session) usesContainers() bool { return s.Runtime != "" && s.Runtime != "local" }

// refusedContainers has a finding for each container block that would get more of this machine than on the source branch.
func (s *session) refusedContainers() (refused []finding.Finding) {
	if s.trust == nil || !s.usesContainers() {
		return nil
	}
	for _, step := range s.steps() {
		var err error
		switch c := step.Container; {
		case step.Output == task.Publication && !s.publishing:
		case s.runsAnyTool:
			for _, mount := range s.mountAccesses(step) {
				err = errors.Join(err, s.trust.Allow(mount))
			}
		// tool.Permit answers for an exec task, so that the rest can go on. An image that runs git gets git's credentials.
		case step.Kind != "exec" && (c.IsPrivileged() || step.UsesGitRemotes && c.Image != ""):
			if why := s.trust(containerAccess(step)); why != nil {
				err = finding.Errorf(trust.RuleAccess, "the container block of task.%s would get secrets, mounts, the network or git's credentials, and %v", step.Name, why).
					Fix("If you trust this revision, pass --trust.")
			}
		}
		if err != nil {
			refused = append(refused, finding.From(err, trust.RuleAccess))
		}
	}
	return refused
}

// toolOptions says which tools may run, and where their output is logged.
func (s *session) toolOptions() (options tool.Options) {
	if options.Secrets = s.secrets; s.Verbose {
		options.Log = &s.toolLog
	}
	switch {
	case s.plugin != nil:
		options.DisabledHint = s.plugin.Env.ToolRefusal()
	case s.noTools:
		options.DisabledHint = "Use another command."
	}
	if !s.runsAnyTool {
		options.Trust = s.trust
	}
	if s.usesContainers() && s.baseline == nil {
		options.IsIsolated = s.isIsolated
	}
	return options
}

// isIsolated reports whether a container gets nothing of this machine. Tasks share workers, so no tool may send secrets to it.
func (s *session) isIsolated(c runtimes.Container) bool {
	return !c.IsPrivileged() && !slices.ContainsFunc(s.steps(), func(step pipelines.Step) bool {
		return slices.ContainsFunc(toolsOf(step), func(t *tool.Tool) bool { return t.SharesSecretsWith(step.Container, c) })
	})
}
