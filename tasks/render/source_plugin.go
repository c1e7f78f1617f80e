package render

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/base/suggest"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/render/helm"
	"github.com/sluice-run/sluice/internal/render/tool"
	"github.com/sluice-run/sluice/internal/reuse"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
	"github.com/sluice-run/sluice/internal/task"
)

const (
	rulePlugin = "plugin-missing"
	// valuesFolder is where an exec task's tool finds a Helm source's values files.
	valuesFolder = ".sluice-values"
)

// WithTool returns a render task that renders every source with p, whatever its type.
func WithTool(deps Deps, p *tool.Plugin) task.Task {
	return &renderTask{deps: deps, execPlugin: p}
}

// findPlugin returns a renderer for the plugin that the source names, or else for the first plugin that discovers it.
// Plugin blocks come before the built-in forms of argocd-vault-plugin. If there is none, that is an error only for a source that has plugin settings.
func (j *job) findPlugin(ctx context.Context, s *resolvedSource) (sourceRenderer, error) {
	name := ""
	if s.Plugin != nil {
		name = s.Plugin.Name
	}
	var names []string
	for _, p := range j.deps.Plugins {
		if names = append(names, p.Label); name != "" && name != p.Label {
			continue
		}
		_, reader, dir, err := s.files(ctx)
		if err != nil {
			return nil, err
		}
		switch matches, err := p.Matches(reader, dir, name != ""); {
		case err != nil:
			return nil, err
		case matches:
			return newPluginSource(ctx, s, p)
		case name != "":
			return nil, finding.Errorf(rulePlugin, "the discover glob of the plugin %s matches no file in the source, so Argo CD would not run it", name).At(p.File, p.Line).
				Fix("Correct the source's path, or the block's discover.")
		}
	}
	if form := j.deps.VaultPlugin.FormOf(name); form != "" {
		return s.newVaultForm(form)
	}
	if name == "" {
		if renderer, err := s.discoverVaultPlugin(ctx); renderer != nil || err != nil || s.Plugin == nil {
			return renderer, err
		}
		return nil, unnamedPlugin()
	}
	return nil, finding.Errorf(rulePlugin, "the source needs the plugin %s, and there is no such plugin block.%s", name, suggest.Hint(name, names)).
		Fix(`Add plugin %q { command = […] } to sluice.hcl, with the command of its plugin.yaml. If it is argocd-vault-plugin, give its form in a vault_plugin block instead.`, name)
}

func unnamedPlugin() finding.Finding {
	return finding.Errorf(rulePlugin, "the source doesn't name its plugin, and no plugin block's discover glob matches its files").
		Fix("Add a plugin block whose discover matches a file of the source. If the plugin is argocd-vault-plugin, name it, or set discover in a vault_plugin block.")
}

// files returns a source's files and its folder among them. A remote chart is unpacked, as Argo CD does for a plugin.
func (s *resolvedSource) files(ctx context.Context) (_ *source.Tree, _ *source.Reader, dir string, _ error) {
	if s.remote == nil {
		return s.tree, s.reader, s.dir, nil
	}
	h := &helmSource{resolvedSource: s}
	if err := h.pack(ctx); err != nil {
		return nil, nil, "", err
	}
	tree := source.InMemory(h.packed.Unpacked)
	return tree, tree.Reader(), ".", nil
}

// pluginSource renders a source with an external program: a plugin block or an exec task.
type pluginSource struct {
	*resolvedSource
	plugin      *tool.Plugin
	repoFiles   tool.Inputs
	toolRequest tool.Request
	// values is empty unless an exec task renders a Helm source.
	values *helmValues
}

func newPluginSource(ctx context.Context, s *resolvedSource, plugin *tool.Plugin) (sourceRenderer, error) {
	tree, reader, dir, err := s.files(ctx)
	if err != nil {
		return nil, err
	}
	name := plugin.Label
	if s.Plugin != nil {
		name = cmp.Or(s.Plugin.Name, name)
	}
	if s.deps.VaultPlugin.FormOf(name) != "" {
		if err := s.useVaultPlugin(name); err != nil {
			return nil, err
		}
	}
	globs, p := plugin.Globs, &pluginSource{resolvedSource: s, plugin: plugin, values: &helmValues{}}
	if s.remote != nil {
		globs = nil
	}
	if p.repoFiles, err = tool.Select(tree, globs, append(tool.Scripts(dir, plugin.Init, plugin.Command), dir)...); err != nil {
		return nil, plugin.AddPosition(err)
	}
	p.toolRequest = tool.Request{Init: plugin.Init, Command: plugin.Command, Files: slices.Clip(p.repoFiles.Files), Dir: dir, Stdout: true}
	if p.toolRequest.Env, err = p.environment(); err != nil || s.execPlugin == nil {
		return p, err
	}
	if p.toolRequest.Stdin = asJSON(s.Source); s.Helm != nil {
		err = p.addValues(ctx, reader)
	}
	return p, err
}

// environment returns the variables that Argo CD sets for a plugin, and those that Sluice sets for every tool.
func (p *pluginSource) environment() (map[string]string, error) {
	variables, err := p.pluginVariables()
	env := tool.Variables(p.request.App)
	maps.Copy(env, variables)
	if !p.plugin.PassRevision {
		maps.DeleteFunc(env, func(name, _ string) bool { return strings.HasPrefix(name, "ARGOCD_APP_REVISION") })
	}
	if p.Plugin != nil {
		for _, entry := range p.Plugin.Env {
			env["ARGOCD_ENV_"+entry.Name] = p.expandPluginEnv(entry.Value)
		}
		maps.Copy(env, tool.ParameterVariables(p.Plugin.Parameters))
	}
	return env, err
}

// pluginVariables returns the build environment of a plugin.
func (s *resolvedSource) pluginVariables() (map[string]string, error) {
	kubeVersion, apiVersions, err := s.capabilities("", nil)
	variables := s.buildVariables()
	variables["KUBE_VERSION"], variables["KUBE_API_VERSIONS"] = kubeVersion, strings.Join(apiVersions, ",")
	return variables, err
}

// expandPluginEnv substitutes those variables in an entry of plugin.env, as Argo CD does.
func (s *resolvedSource) expandPluginEnv(value string) string {
	if !strings.Contains(value, "$") {
		return value
	}
	variables, _ := s.pluginVariables() // A renderer that needs the Kubernetes version reports an invalid one.
	variables["$"] = "$"
	return os.Expand(value, func(name string) string { return variables[name] })
}

// addValues adds a Helm source's values files to the tool's inputs, lowest precedence first.
// They are numbered, because they may come from several repositories or URLs.
func (p *pluginSource) addValues(ctx context.Context, reader *source.Reader) (err error) {
	h := &helmSource{resolvedSource: p.resolvedSource, options: *p.Helm}
	if p.values, err = h.findValues(ctx, reader); err != nil {
		return err
	}
	if inline := p.Helm.InlineValues(); len(inline) > 0 {
		p.values.layers = append(p.values.layers, valuesFile{id: worker.Files{}.Add(inline), content: inline})
	}
	var names []string
	toRoot := strings.Repeat("../", strings.Count(path.Join("root", p.toolRequest.Dir), "/"))
	for _, file := range p.values.layers {
		if !file.absent {
			name := fmt.Sprintf("%s/%d.yaml", valuesFolder, len(names))
			names, p.toolRequest.Files = append(names, toRoot+name), append(p.toolRequest.Files, tool.File{Path: name, ID: file.id})
		}
	}
	p.toolRequest.Env["SLUICE_VALUE_FILES"], p.toolRequest.Env["SLUICE_RELEASE_NAME"] = strings.Join(names, " "), cmp.Or(p.Helm.ReleaseName, p.request.App.Name)
	return nil
}

func (p *pluginSource) open(ctx context.Context) (*tool.Runner, error) {
	if err := p.plugin.Permit(p.deps.Tools, p.run.Container(), p.repoFiles, p.toolRequest.Dir); err != nil {
		return nil, err
	}
	return p.runners.Get(p.plugin, func() (*tool.Runner, error) {
		return p.plugin.Open(ctx, p.run, p.deps.Tools, p.plugin.Init)
	})
}

func (p *pluginSource) findInputs(ctx context.Context) (*inputSet, error) {
	runner, err := p.open(ctx)
	if err != nil || runner.Fingerprint == "" {
		return nil, err
	}
	return p.inputsFor(runner.Fingerprint), nil
}

// inputsFor takes the tool's fingerprint, or an index of its output if the tool can't be cached.
func (p *pluginSource) inputsFor(toolID string) *inputSet {
	inputs := &inputSet{digest: reuse.Digest("tool", toolID, asJSON(p.toolRequest), fmt.Sprint(p.plugin.AllowEmpty, p.deps.PostRender.Checking))}
	inputs.add(p.plugin.Name, reuse.Digest(toolID))
	inputs.add("its files", reuse.Digest(asJSON(p.toolRequest.Files)))
	inputs.add("its environment", reuse.Digest(p.toolRequest.Env, p.toolRequest.Stdin))
	if p.Plugin != nil {
		inputs.valuesDigest = digestOfVariables(p.job, p.Plugin.Env) + digestOfVariables(p.job, p.Plugin.Parameters)
	}
	return inputs
}

func (p *pluginSource) render(ctx context.Context) (result helm.Result, _ *inputSet, err error) {
	runner, err := p.open(ctx)
	if err != nil {
		return result, nil, err
	}
	// Unlike job.do, this retries every failure.
	err = p.run.Do(ctx, func(ctx context.Context, attempt worker.Attempt) (err error) {
		result.Objects, err = p.runTool(ctx, attempt, runner)
		return err
	})
	if err != nil {
		return result, nil, p.plugin.AddPosition(finding.From(err, tool.RuleFailed))
	}
	for _, leak := range runner.FindSecrets(result.Objects) {
		result.Findings = append(result.Findings, leak.Fix("Make the object refer to an existing Secret."))
	}
	if result.Varies = runner.Fingerprint == ""; result.Varies {
		inputs := p.inputsFor(reuse.Index(result.Objects))
		inputs.coversObjects = true
		return result, inputs, nil
	}
	return result, p.inputsFor(runner.Fingerprint), nil
}

func (p *pluginSource) runTool(ctx context.Context, attempt worker.Attempt, runner *tool.Runner) ([]manifest.Object, error) {
	files, err := worker.RunCancelable(ctx, p.read)
	if err != nil {
		return nil, err
	}
	output, err := runner.Call(ctx, attempt, p.request.App.Name, p.toolRequest, files)
	if err != nil {
		return nil, err
	}
	objects, err := runner.ParseObjects(cmp.Or(p.dir, p.request.App.File), output.Stdout)
	if err == nil && len(objects) == 0 && !p.plugin.AllowEmpty {
		err = p.plugin.NoObjectsError()
	}
	return objects, err
}

func (p *pluginSource) read() (worker.Files, error) {
	files, err := p.repoFiles.Read()
	if err != nil {
		return nil, err
	}
	return p.values.read(files)
}

func (p *pluginSource) inspect(_ context.Context, into *Inspection) error {
	if into.Type = "plugin"; p.remote != nil {
		return nil
	}
	for _, file := range p.repoFiles.Files {
		if _, err := p.reader.Stat(file.Path); err != nil {
			return err
		}
	}
	return nil
}
