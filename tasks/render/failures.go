package render

import (
	"encoding/json"
	"slices"

	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/secret"
	"github.com/sluice-run/sluice/internal/model/source"
)

// withoutPluginSecrets masks, in the errors of a failed render, what looks secret in the files and settings that its plugins were given.
// A plugin may print any of them. The built-in source types know what their errors quote, and mask that themselves.
func (j *job) withoutPluginSecrets(failures []finding.Finding) []finding.Finding {
	var secrets []string
	for _, renderer := range j.renderers {
		if plugin, isPlugin := renderer.(*pluginSource); isPlugin {
			secrets = append(secrets, plugin.likelySecrets()...)
		}
	}
	failures = slices.Clone(failures)
	for i := range failures {
		if f := &failures[i]; f.Severity == finding.Error && len(secrets) > 0 {
			f.Message = secret.Hide(f.Message, secrets)
		}
	}
	return failures
}

func (p *pluginSource) likelySecrets() []string {
	var settings any
	_ = json.Unmarshal(asJSON(p.Source), &settings) // It was just encoded.
	found := secret.InValues(settings)
	add := func(name string, text []byte) {
		if found = append(found, secret.InFile(name, text)...); secret.IsEnvFile(name) {
			found = append(found, secret.InEnvFile(text)...)
		}
	}
	values, _ := p.values.read(map[string][]byte{}) // The plugin got no file that can't be read.
	for _, text := range values {
		add("", text)
	}
	if p.tree == nil {
		return found
	}
	for entry := range p.tree.All(p.dir) {
		if entry.Kind == source.File {
			text, _ := p.tree.Blob(entry.ID)
			add(entry.Path, text)
		}
	}
	return found
}
