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

	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/runtimes/filerequest"
)

// isURL reports whether the library would download name.
func isURL(name string) bool {
	parsed, err := url.Parse(name)
	return err == nil && (parsed.Scheme == "http" || parsed.Scheme == "https")
}

// isFileURL guesses whether entry is the URL of a file and not of a git repository. The library would try both.
func isFileURL(entry string) bool {
	if !isURL(entry) {
		return false
	}
	_, isBase := parseRemoteBase(entry)
	parsed, _ := url.Parse(entry) // isURL has parsed it.
	return !isBase || slices.Contains([]string{".yaml", ".yml", ".json"}, path.Ext(parsed.Path))
}

// parseRemoteBase parses the URL of a folder in a git repository. The library exposes its parser only through resource.Origin.
func parseRemoteBase(entry string) (repoPath, bool) {
	parsed := (&resource.Origin{}).Append(entry)
	// Append leaves its placeholder for the clone folder in a path that is empty or has backslashes.
	dir := strings.TrimPrefix(filepath.ToSlash(parsed.Path)+"/", "notCloned/")
	return repoPath{mount{url: parsed.Repo, revision: parsed.Ref}, path.Clean(dir)}, parsed.Repo != ""
}

// download saves the file at the URL *entry beside the kustomization, and rewrites *entry to the local name.
func (w *walk) download(k *kustomization, entry *string) error {
	response, known := w.files.round.Lookup(filerequest.Request{Kind: filerequest.Download, URL: *entry})
	if !known {
		return errNotFetched
	}
	*entry = w.addFile(k, w.files.round.Files[response.ID], redact.URLs(*entry), k.origin.Append(*entry)).name
	return nil
}

// rejectPluginURLs fails if a built-in plugin's configuration names a file by URL. Sluice couldn't track that file as an input.
func rejectPluginURLs(file repoPath, text []byte) error {
	if !bytes.Contains(text, []byte(konfig.BuiltinPluginApiVersion)) {
		return nil
	}
	// The library reports parse errors later.
	nodes, _ := kio.FromBytes(text)
	for _, node := range nodes {
		// Sluice reads a chart's files itself, and its valuesInline may have any key.
		if node.GetApiVersion() == konfig.BuiltinPluginApiVersion && node.GetKind() != chartGenerator && hasFileURL(node.YNode(), "") {
			return finding.Errorf(ruleFailed, "the configuration of a %s names a file by URL, which Sluice doesn't download", node.GetKind()).
				At(file.String(), 0).Fix("Commit the file, or name it in the kustomization's own fields.")
		}
	}
	return nil
}

func hasFileURL(node *yaml.Node, key string) bool {
	if node.Kind == yaml.ScalarNode {
		_, afterKey, _ := strings.Cut(node.Value, "=")
		return slices.Contains([]string{"path", "paths", "files", "env", "envs", "targetfilepath"}, strings.ToLower(key)) && (isURL(node.Value) || isURL(afterKey))
	}
	for i, child := range node.Content {
		if node.Kind == yaml.MappingNode {
			key = node.Content[i-i%2].Value
		}
		if hasFileURL(child, key) {
			return true
		}
	}
	return false
}
