package record

import (
	"bytes"
	"compress/gzip"
	"io"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/model/secret"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/model/yamlfile"
)

// HasSecret reports whether a text has a secret that the run saw, or something that looks like one. The name may be empty.
func HasSecret(name string, content []byte, seen *redact.Set) bool {
	// A packaged chart is compressed.
	if reader, err := gzip.NewReader(bytes.NewReader(content)); err == nil {
		content, _ = io.ReadAll(io.LimitReader(reader, maxPatchSize))
	}
	text := secret.AsText(content)
	if len(secret.SpansInFile(name, text)) > 0 || seen.IsIn(text) {
		return true
	}
	// Parsing undoes escapes, folded lines and aliases.
	documents, _ := decodeDocuments(name, text)
	hasAlias := strings.Contains(text, ": *")
	return slices.ContainsFunc(documents, func(document any) bool {
		return len(secret.Find(document)) > 0 || hasAlias && len(secret.InValues(document)) > 0 || seen.IsIn(strings.Join(secret.Scalars(document), "\n"))
	})
}

// decodeDocuments returns the maps in a YAML or JSON file, and none for another type of file.
func decodeDocuments(name, text string) (documents []any, isValid bool) {
	if !slices.Contains([]string{".yaml", ".yml", ".json", ".dec"}, path.Ext(name)) {
		return nil, true
	}
	parts, err := yamlfile.Parts(name, []byte(text))
	isValid = err == nil
	for _, part := range parts {
		var document any
		if yamlfile.Decode(name, part.Text, &document) != nil {
			isValid = false
		} else if document != nil {
			documents = append(documents, document)
		}
	}
	return documents, isValid
}

func isEncrypted(content []byte) bool {
	return source.Encryption(content) != "" || bytes.Contains(content, []byte(yamlfile.SOPSValue)) || bytes.Contains(content, []byte("$ANSIBLE_VAULT;"))
}

// screen decides which files of a tree a record leaves out. The run may not have rendered the Application that reads a file, so it also
// goes by what the tree's kustomizations and templates say.
type screen struct {
	tree *source.Tree
	seen *redact.Set
	// earlier returns the content that a file has in the commits that the tree is based on.
	earlier func(name string) [][]byte

	generators func() generatorFiles
	// charts maps the folder of each chart to what it and its subcharts put in Secrets.
	charts func() map[string]secret.Uses
}

func newScreen(tree *source.Tree, seen *redact.Set, earlier func(name string) [][]byte) *screen {
	s := &screen{tree: tree, seen: seen, earlier: earlier}
	s.generators, s.charts = sync.OnceValue(s.readGenerators), sync.OnceValue(s.readCharts)
	return s
}

func (s *screen) holdsSecret(name string, content []byte) bool {
	switch {
	case len(bytes.TrimSpace(content)) == 0 || source.Encryption(content) != "":
		return false
	case !isEncrypted(content) && slices.ContainsFunc(s.earlier(name), isEncrypted):
		return true
	case HasSecret(name, content, s.seen):
		return true
	case isEncrypted(content):
		return false
	case s.generators().secret[name], secret.IsEnvFile(name) && !s.generators().config[name] && len(secret.InEnvFile(content)) > 0:
		return true
	}
	return s.feedsSecret(name, secret.AsText(content))
}

// generatorFiles are the files that secretGenerators and configMapGenerators read.
type generatorFiles struct{ secret, config map[string]bool }

func (s *screen) readGenerators() generatorFiles {
	files := generatorFiles{map[string]bool{}, map[string]bool{}}
	for _, entry := range s.tree.Files() {
		if !source.IsKustomization(path.Base(entry.Path)) {
			continue
		}
		text, _ := s.tree.Blob(entry.ID) // The run reports a file that it needs and can't read.
		add := func(to map[string]bool, sources ...string) {
			for _, source := range sources {
				to[s.resolve(path.Join(path.Dir(entry.Path), source[strings.IndexByte(source, '=')+1:]))] = true
			}
		}
		var k struct {
			SecretGenerator, ConfigMapGenerator []struct {
				Env         string
				Envs, Files []string
			}
		}
		if _, rest, has := strings.Cut(string(text), "secretGenerator"); yamlfile.Decode(entry.Path, text, &k) != nil && has {
			add(files.secret, strings.FieldsFunc(rest, func(r rune) bool { return strings.ContainsRune(" \t\r\n[]{},:\"'", r) })...)
		}
		for _, g := range k.SecretGenerator {
			add(files.secret, slices.Concat(g.Envs, g.Files, []string{g.Env})...)
		}
		for _, g := range k.ConfigMapGenerator {
			add(files.config, slices.Concat(g.Envs, g.Files, []string{g.Env})...)
		}
	}
	return files
}

// resolve follows symbolic links.
func (s *screen) resolve(name string) string {
	if entry, err := s.tree.Reader().Stat(name); err == nil {
		return entry.Path
	}
	return name
}

func (s *screen) readCharts() map[string]secret.Uses {
	templates := map[string][]string{}
	for _, entry := range s.tree.Files() {
		if dir, _, isTemplate := strings.Cut("/"+entry.Path, "/templates/"); isTemplate && entry.Kind == source.File {
			text, _ := s.tree.Blob(entry.ID) // The run reports a file that it needs and can't read.
			dir = s.outermostChart(path.Join(".", dir, "Chart.yaml"))
			templates[dir] = append(templates[dir], string(text))
		}
	}
	charts := map[string]secret.Uses{}
	for dir, texts := range templates {
		charts[dir] = secret.UsesInTemplates(texts)
	}
	return charts
}

// outermostChart returns the folder of the chart that a file belongs to, or "".
func (s *screen) outermostChart(name string) (chart string) {
	for reader := s.tree.Reader(); name != "."; {
		name = path.Dir(name)
		if _, err := reader.Stat(path.Join(name, "Chart.yaml")); err == nil {
			chart = name
		}
	}
	return chart
}

// feedsSecret reports whether a chart's template puts the file, or a value that it sets, in a Secret.
func (s *screen) feedsSecret(name, text string) bool {
	if strings.Contains("/"+name, "/templates/") || path.Base(name) == "Chart.yaml" {
		return false
	}
	documents, isValid := decodeDocuments(name, text)
	documents = slices.DeleteFunc(documents, func(document any) bool {
		fields, _ := document.(map[string]any)
		return fields["apiVersion"] != nil && fields["kind"] != nil && fields["kind"] != "Application" && fields["kind"] != "ApplicationSet"
	})
	own := s.outermostChart(name)
	for dir, uses := range s.charts() {
		// A file in a chart's folder is for that chart, or for a chart that it depends on.
		if own != "" && dir != own && !s.mayDependOn(own, dir) {
			continue
		}
		if len(uses.InValues(documents)) > 0 || !isValid && uses.MayBeInText(text) || dir == own && slices.ContainsFunc(uses.Files, func(glob string) bool {
			return isMatch(glob, name)
		}) {
			return true
		}
	}
	return false
}

func (s *screen) mayDependOn(chart, other string) bool {
	metadata, _ := s.tree.Reader().ReadStored(path.Join(chart, "Chart.yaml"))
	return bytes.Contains(metadata.Data, []byte("file://")) && bytes.Contains(metadata.Data, []byte(path.Base(other)))
}

// isMatch reports whether the end of a path matches a glob of .Files, which is relative to a chart or to one of its subcharts.
func isMatch(glob, name string) bool {
	if folder, _, isDeep := strings.Cut(glob, "**"); isDeep {
		return strings.Contains("/"+name, "/"+folder)
	}
	parts := strings.Split(name, "/")
	matches, _ := path.Match(glob, path.Join(parts[max(0, len(parts)-1-strings.Count(glob, "/")):]...))
	return matches
}
