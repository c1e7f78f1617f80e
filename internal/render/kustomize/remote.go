package kustomize

import (
	"bytes"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/kyaml/kio"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/reuse"
	"github.com/sluice-run/sluice/internal/runtimes/filerequest"
)

// isURL is whether the library would download it.
func isURL(name string) bool {
	parsed, err := url.Parse(name)
	return err == nil && (parsed.Scheme == "http" || parsed.Scheme == "https")
}

// isDownload tells a file's URL from a repository's by its look. The library tries the one and then the other.
func isDownload(entry string) bool {
	if !isURL(entry) {
		return false
	}
	_, isBase := parseBase(entry)
	parsed, _ := url.Parse(entry) // isURL has parsed it.
	return !isBase || slices.Contains([]string{".yaml", ".yml", ".json"}, path.Ext(parsed.Path))
}

// parseBase reads the URL of a folder in a git repository. An Origin is the library's only public way to its parser.
func parseBase(entry string) (place, bool) {
	parsed := (&resource.Origin{}).Append(entry)
	// That leaves its stand-in for the clone's folder, where the path is empty or has backslashes.
	dir := strings.TrimPrefix(filepath.ToSlash(parsed.Path)+"/", "notCloned/")
	return place{origin{parsed.Repo, parsed.Ref}, path.Clean(dir)}, parsed.Repo != ""
}

// download puts the file at a URL beside the kustomization, and has the entry name it there.
func (w *walk) download(k *kustomization, entry *string) error {
	answer, known := w.disk.round.Ask(filerequest.Question{About: filerequest.Download, URL: *entry})
	if !known {
		return errUnknown
	}
	*entry = ".download-" + reuse.Digest(*entry)[:16]
	w.disk.written[k.dir().join(*entry)] = w.disk.round.Files[answer.ID]
	return nil
}

// refuseDownloads finds a built-in plugin's configuration that names a file by URL, which no record would cover.
func refuseDownloads(file place, text []byte) error {
	if !bytes.Contains(text, []byte(konfig.BuiltinPluginApiVersion)) {
		return nil
	}
	// What doesn't parse is for the library to report.
	nodes, _ := kio.FromBytes(text)
	for _, node := range nodes {
		if node.GetApiVersion() == konfig.BuiltinPluginApiVersion && namesURL(node.YNode(), "") {
			return finding.Errorf(ruleFailed, "the configuration of a %s names a file by URL, which Sluice doesn't download", node.GetKind()).
				At(file.String(), 0).Fix("Commit the file, or name it in the kustomization's own fields.")
		}
	}
	return nil
}

func namesURL(node *yaml.Node, key string) bool {
	if node.Kind == yaml.ScalarNode {
		_, afterKey, _ := strings.Cut(node.Value, "=")
		return slices.Contains([]string{"path", "paths", "files", "env", "envs", "targetfilepath"}, strings.ToLower(key)) && (isURL(node.Value) || isURL(afterKey))
	}
	for i, child := range node.Content {
		if node.Kind == yaml.MappingNode {
			key = node.Content[i-i%2].Value
		}
		if namesURL(child, key) {
			return true
		}
	}
	return false
}
