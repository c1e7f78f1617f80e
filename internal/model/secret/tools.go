package secret

import (
	"bytes"
	"cmp"
	"path"
	"regexp"
	"slices"

	"github.com/sluice-run/sluice/internal/model/source"
)

// Tool is a way of keeping secrets out of git that a repository may already use.
type Tool int

// These are the Tools. Of two that a repository uses equally, the earlier is preferred.
const (
	NoTool Tool = iota
	SealedSecrets
	SOPS
	VaultPlugin
	ExternalSecrets
)

// signs are what a file's path or text has if the repository uses a Tool.
var signs = map[Tool][]string{
	SealedSecrets:   {"kind: SealedSecret", `"SealedSecret"`, "sealed-secrets", "sealed_secrets"},
	SOPS:            {".sops.y", "ENC[AES256_GCM,", " secrets://", `"secrets://`, "'secrets://", "[secrets://", "secrets+age-import", "secrets+gpg-import", "kind: ksops"},
	VaultPlugin:     {"argocd-vault-plugin", "avp.kubernetes.io/", "<path:"},
	ExternalSecrets: {"kind: ExternalSecret", "external-secrets"},
}

var likelyPath = regexp.MustCompile(`(?i)secret|seal|sops|vault|avp|\benc\b|argo|apps?/|\.hcl$`)

// comment matches a line such as those in which a chart's values name tools that the repository may not use.
var comment = regexp.MustCompile(`(?m)^[ \t]*#.*`)

// ToolOf returns the Tool that most files of a tree show signs of. It reads a limited number of files, the likeliest first.
func ToolOf(tree *source.Tree) Tool {
	const maxFiles = 2000
	var likely, others []source.Entry
	for entry := range tree.All(".") {
		switch {
		case entry.Kind != source.File || !slices.Contains([]string{".yaml", ".yml", ".json", ".hcl", ".env"}, path.Ext(entry.Path)):
		case likelyPath.MatchString(entry.Path):
			likely = append(likely, entry)
		default:
			others = append(others, entry)
		}
	}
	files, counts := slices.Concat(likely, others), map[Tool]int{}
	for _, entry := range files[:min(len(files), maxFiles)] {
		text, _ := tree.Blob(entry.ID) // This is only advice, so a file that can't be read shows no sign.
		text = comment.ReplaceAll(text, nil)
		for tool, texts := range signs {
			if slices.ContainsFunc(texts, func(sign string) bool {
				return bytes.Contains([]byte(entry.Path), []byte(sign)) || bytes.Contains(text, []byte(sign))
			}) {
				counts[tool]++
			}
		}
	}
	return slices.MaxFunc([]Tool{NoTool, SealedSecrets, SOPS, VaultPlugin, ExternalSecrets}, func(a, b Tool) int { return cmp.Compare(counts[a], counts[b]) })
}
