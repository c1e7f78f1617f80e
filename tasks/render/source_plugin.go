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
	// valuesFolder is where an exec task's tool finds a Helm source's values.
	valuesFolder = ".sluice-values"
)

// WithTool returns a task that has p render every source, whatever its type.
func WithTool(deps Deps, p *tool.Plugin) task.Task {
	return &render{deps: deps, tool: p}
}

// plugin returns the part for a source that has Plugin set, or that has no type and that a plugin discovers. Otherwise it returns nil.
func (j *job) plugin(ctx context.Context, s *located) (part, error) {
	name := ""
	if s.Plugin != nil {
		name = s.Plugin.Name
	}
	var names []string
	for _, p := range j.deps.Plugins {
		if names = append(names, p.Label); name != "" && name != p.Label {
			continue
		}
		_, reader, dir, err := s.folder(ctx)
		if err != nil {
			return nil, err
		}
		switch takes, err := p.Takes(reader, dir, name != ""); {
		case err != nil:
			return nil, err
		case takes:
			return newProgram(ctx, s, p)
		case name != "":
			return nil, finding.Errorf(rulePlugin, "the plugin %s discovers nothing in the source, so Argo CD would not run it", name).At(p.File, p.Line).
				Fix("Correct the source's path, or the block's discover.")
		}
	}
	switch {
	case s.Plugin == nil:
		return nil, nil
	case name == "":
		return nil, finding.Errorf(rulePlugin, "the source leaves its plugin to discovery, and no plugin block discovers it").
			Fix("Add a plugin block whose discover matches a file of the source.")
	}
	return nil, finding.Errorf(rulePlugin, "the source needs the plugin %s, and there is no such plugin block.%s", name, suggest.Hint(name, names)).
		Fix(`Add plugin %q { command = […] } to sluice.hcl, with the command of its plugin.yaml.`, name)
}

// folder returns where a source's files are. A remote chart is unpacked, as Argo CD does for a plugin.
func (s *located) folder(ctx context.Context) (_ *source.Tree, _ *source.Reader, dir string, _ error) {
	if s.remote == nil {
		return s.tree, s.reader, s.dir, nil
	}
	c := &chart{located: s}
	if err := c.pack(ctx); err != nil {
		return nil, nil, "", err
	}
	tree := source.InMemory(c.packed.Unpacked)
	return tree, tree.Reader(), ".", nil
}

// program is a source that a tool renders.
type program struct {
	*located
	plugin  *tool.Plugin
	inputs  tool.Inputs
	request tool.Request
	// values are those of a Helm source.
	values *values
}

func newProgram(ctx context.Context, s *located, plugin *tool.Plugin) (part, error) {
	tree, reader, dir, err := s.folder(ctx)
	if err != nil {
		return nil, err
	}
	globs, p := plugin.Globs, &program{located: s, plugin: plugin, values: &values{}}
	if s.remote != nil {
		globs = nil
	}
	if p.inputs, err = tool.Select(tree, globs, append(tool.Scripts(dir, plugin.Init, plugin.Command), dir)...); err != nil {
		return nil, plugin.Locate(err)
	}
	p.request = tool.Request{Init: plugin.Init, Command: plugin.Command, Files: slices.Clip(p.inputs.Files), Dir: dir, Stdout: true}
	if p.request.Env, err = p.environment(); err != nil || s.tool == nil {
		return p, err
	}
	if p.request.Stdin = asJSON(s.Source); s.Helm != nil {
		err = p.addValues(ctx, reader)
	}
	return p, err
}

// environment is what Argo CD gives a plugin, and what Sluice gives any tool.
func (p *program) environment() (map[string]string, error) {
	kubeVersion, apiVersions, err := p.capabilities("", nil)
	known := p.variables()
	known["KUBE_VERSION"], known["KUBE_API_VERSIONS"] = kubeVersion, strings.Join(apiVersions, ",")
	env := tool.Variables(p.item.App)
	maps.Copy(env, known)
	if !p.plugin.PassRevision {
		maps.DeleteFunc(env, func(name, _ string) bool { return strings.HasPrefix(name, "ARGOCD_APP_REVISION") })
	}
	if p.Plugin != nil {
		known["$"] = "$"
		for _, entry := range p.Plugin.Env {
			env["ARGOCD_ENV_"+entry.Name] = os.Expand(entry.Value, func(name string) string { return known[name] })
		}
		maps.Copy(env, tool.ParameterVariables(p.Plugin.Parameters))
	}
	return env, err
}

// addValues lays a Helm source's values out as files, weakest first. They may come from anywhere, so they are numbered.
func (p *program) addValues(ctx context.Context, reader *source.Reader) (err error) {
	c := &chart{located: p.located, options: *p.Helm}
	if p.values, err = c.findValues(ctx, reader); err != nil {
		return err
	}
	inline := []byte(p.Helm.ValuesObject)
	if len(inline) == 0 || string(inline) == "null" {
		inline = []byte(p.Helm.Values)
	}
	if len(inline) > 0 {
		p.values.layers = append(p.values.layers, valuesFile{id: worker.Files{}.Add(inline), content: inline})
	}
	var names []string
	up := strings.Repeat("../", strings.Count(path.Join("root", p.request.Dir), "/"))
	for _, file := range p.values.layers {
		if !file.absent {
			name := fmt.Sprintf("%s/%d.yaml", valuesFolder, len(names))
			names, p.request.Files = append(names, up+name), append(p.request.Files, tool.File{Path: name, ID: file.id})
		}
	}
	p.request.Env["SLUICE_VALUE_FILES"], p.request.Env["SLUICE_RELEASE_NAME"] = strings.Join(names, " "), cmp.Or(p.Helm.ReleaseName, p.item.App.Name)
	return nil
}

func (p *program) open(ctx context.Context) (*tool.Runner, error) {
	return p.runners.Get(p.plugin, func() (*tool.Runner, error) {
		return p.plugin.Open(ctx, p.run, p.deps.Tools, p.plugin.Init)
	})
}

func (p *program) identify(ctx context.Context) (*identity, error) {
	runner, err := p.open(ctx)
	if err != nil || runner.Fingerprint == "" {
		return nil, err
	}
	return p.identity(runner.Fingerprint), nil
}

// identity takes what identifies the tool, or else its answer.
func (p *program) identity(of string) *identity {
	id := &identity{digest: reuse.Digest("tool", of, asJSON(p.request), fmt.Sprint(p.plugin.AllowEmpty, p.deps.PostRender.Checking))}
	id.add(p.plugin.Name, reuse.Digest(of))
	id.add("its files", reuse.Digest(asJSON(p.request.Files)))
	id.add("its environment", reuse.Digest(p.request.Env, p.request.Stdin))
	return id
}

func (p *program) render(ctx context.Context) (result helm.Result, _ *identity, err error) {
	runner, err := p.open(ctx)
	if err != nil {
		return result, nil, err
	}
	// Unlike job.do, this retries every failure.
	err = p.run.Do(ctx, func(ctx context.Context, attempt worker.Attempt) (err error) {
		result.Objects, err = p.ask(ctx, attempt, runner)
		return err
	})
	if err != nil {
		return result, nil, p.plugin.Locate(finding.From(err, tool.RuleFailed))
	}
	for _, leak := range runner.Leaks(result.Objects) {
		result.Findings = append(result.Findings, leak.Fix("Have the object refer to a Secret that the cluster has."))
	}
	if result.Varies = runner.Fingerprint == ""; result.Varies {
		return result, p.identity(reuse.Index(result.Objects)), nil
	}
	return result, p.identity(runner.Fingerprint), nil
}

func (p *program) ask(ctx context.Context, attempt worker.Attempt, runner *tool.Runner) ([]manifest.Object, error) {
	files, err := worker.Detached(ctx, p.read)
	if err != nil {
		return nil, err
	}
	answer, err := runner.Call(ctx, attempt, p.item.App.Name, p.request, files)
	if err != nil {
		return nil, err
	}
	objects, err := runner.Objects(cmp.Or(p.dir, p.item.App.File), answer.Stdout)
	if err == nil && len(objects) == 0 && !p.plugin.AllowEmpty {
		err = p.plugin.Empty()
	}
	return objects, err
}

func (p *program) read() (worker.Files, error) {
	files, err := p.inputs.Read()
	if err != nil {
		return nil, err
	}
	values, err := p.values.read(&helm.Package{})
	delete(values, "")
	maps.Copy(files, values)
	return files, err
}

func (p *program) inspect(context.Context, *Inspection) error {
	if p.remote != nil {
		return nil
	}
	for _, file := range p.inputs.Files {
		if _, err := p.reader.Stat(file.Path); err != nil {
			return err
		}
	}
	return nil
}
