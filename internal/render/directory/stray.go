package directory

import (
	"bytes"
	"path"
	"regexp"
	"slices"

	"github.com/sluice-run/sluice/internal/base/suggest"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/model/yamlfile"
)

// Argo CD passes over a YAML file that has no valid object, unless its text has all of "apiVersion:", "kind:" and "metadata:". It then
// prunes what the file held. This file tells a damaged manifest from a file that never was one, such as a values file.

// countHeadKeys counts how many of the three keys that Argo CD looks for are in text, at any depth.
func countHeadKeys(text []byte) (count int) {
	for _, key := range []string{"apiVersion:", "kind:", "metadata:"} {
		if bytes.Contains(text, []byte(key)) {
			count++
		}
	}
	return count
}

// keyLine matches a key at the start of a line, even if its colon is lost or has become an equals sign.
var keyLine = regexp.MustCompile(`(?m)^([ \t]*)["']?([A-Za-z][\w-]*)["']?[ \t]*(?:[:=]|[ \t]\S+\r?$|\r?$)`)

// jsonHeadKey matches the keys that start a manifest in JSON that can't be parsed.
var jsonHeadKey = regexp.MustCompile(`"(apiVersion|kind|metadata)"\s*:`)

// topLevelKeys returns the top-level keys of each document. It falls back on the least indented lines if there is a syntax error.
func topLevelKeys(text []byte) (documents [][]string) {
	parts, err := yamlfile.Parts("", text)
	if err != nil {
		parts = []yamlfile.Part{{Text: text}}
	}
	for _, part := range parts {
		root := yamlfile.RootNode(part.Text)
		if root.At("0").Exists() && root.IsList() {
			root = root.At("0")
		}
		keys, indent := root.Keys(), len(part.Text)
		if len(keys) == 0 {
			for _, line := range keyLine.FindAllSubmatch(part.Text, -1) {
				if len(line[1]) < indent {
					keys, indent = nil, len(line[1])
				}
				if len(line[1]) == indent {
					keys = append(keys, string(line[2]))
				}
			}
		}
		if start := bytes.TrimSpace(commentOrMarker.ReplaceAll(part.Text, nil)); !root.Exists() && len(start) > 0 && (start[0] == '{' || start[0] == '[') {
			for _, key := range jsonHeadKey.FindAllSubmatch(part.Text, -1) {
				keys = append(keys, string(key[1]))
			}
		}
		documents = append(documents, keys)
	}
	return documents
}

// looksLikeManifest reports whether some document's top-level keys are plainly those of a Kubernetes object, allowing for typos.
func looksLikeManifest(text []byte) bool {
	head, body := []string{"apiVersion", "kind", "metadata"}, []string{"spec", "data", "stringData", "binaryData", "rules", "subjects", "roleRef", "webhooks", "items"}
	return slices.ContainsFunc(topLevelKeys(text), func(keys []string) bool {
		exact, near, bodies, others := map[string]bool{}, map[string]bool{}, 0, 0
		for _, key := range keys {
			switch meant := suggest.Nearest(key, head); {
			case slices.Contains(head, key):
				exact[key], near[key] = true, true
			case slices.Contains(body, key):
				bodies++
			case meant != "":
				near[meant] = true
			default:
				others++
			}
		}
		// Short words are near "kind" by chance, so a misspelt key counts only among keys that all belong in a manifest.
		return len(exact) >= 2 || len(near) == 3 || others == 0 && len(exact) > 0 && len(near)+bodies >= 2
	})
}

// linkText matches what is left of a symbolic link that was committed as a plain file, and the pointer file of git-annex.
var linkText = regexp.MustCompile(`\A([\w./-]+\.(ya?ml|json)|/annex/objects/\S+)\s*\z`)

// checkStray returns the error for a file with no valid object that may still hide some: it is encrypted, binary, a link,
// or other text that has taken a manifest's place.
func checkStray(name string, text []byte) error {
	// macOS writes a file's attributes to a binary file beside it, with ._ before its name.
	isAppleDouble := bytes.HasPrefix(text, []byte("\x00\x05\x16\x07"))
	// With disableExtensionFilter, the folder's images are read too.
	isOtherType := !slices.Contains([]string{".yaml", ".yml", ".json"}, path.Ext(name))
	err := yamlfile.CheckText(name, text)
	if err != nil && finding.From(err, "").Rule == yamlfile.RuleSyntax && (isAppleDouble || isOtherType) {
		return nil
	}
	if err == nil && !isOtherType && linkText.Match(text) {
		return finding.Errorf(source.RuleUnreadable, "the file holds only the path of another file").At(name, 1).
			Fix("Commit it as a symbolic link, or commit the content itself.")
	}
	if err == nil && !isOtherType && isPlainText(text) {
		return finding.Errorf(ruleSyntax, "the file has text, but neither a Kubernetes object nor settings").At(name, 1).
			Fix("Restore its content: it may be a failed download, be encoded or be cut short. Otherwise add the file to directory.exclude.")
	}
	return err
}

var (
	commentOrMarker = regexp.MustCompile(`(?m)^([ \t]*#.*|---\s*$)`)
	// notSettings matches text that may parse as a map: a web page, a tool's or a server's error, and the first line of a manifest.
	notSettings = regexp.MustCompile(`(?i)\A(<[!?a-z]|([45]\d\d|error|fatal|curl):[ \t]+\S+[ \t]+\w.*\z|[45]\d\d: \pL+\z|error from server\b|unable to connect\b|` +
		`\{\s*"(message|error)"\s*:\s*"|apiVersion:.*(\n\w*)?\z)`)
)

// isPlainText reports whether a file has content that is no map or list of settings.
func isPlainText(text []byte) bool {
	var value any
	if yamlfile.Decode("", text, &value) == nil {
		if words, isString := value.(string); isString && words != "" {
			return true
		}
	}
	return notSettings.Match(bytes.TrimSpace(commentOrMarker.ReplaceAll(text, nil)))
}

// isToolSettings reports whether a JSON file is, by its name, the settings of a well-known tool.
func isToolSettings(name string) bool {
	return slices.Contains([]string{
		"package.json", "package-lock.json", "tsconfig.json", "renovate.json", ".renovaterc.json", "values.schema.json", "jsonnetfile.json", "jsonnetfile.lock.json",
	}, path.Base(name))
}
