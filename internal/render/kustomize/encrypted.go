package kustomize

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/render/sops"
	"github.com/sluice-run/sluice/internal/reuse"
)

var (
	hashedName = regexp.MustCompile(`^(.+-)[2456789bcdfghkmt]{10}$`)
	// hashLetters is how Kustomize keeps a hash from spelling a word.
	hashLetters = strings.NewReplacer("0", "g", "1", "h", "3", "k", "a", "m", "e", "t")
)

// beforeHash returns an object's name without the hash that Kustomize added, or "" if it has none.
func beforeHash(object manifest.Object) string {
	if match := hashedName.FindStringSubmatch(object.Name); match != nil && (object.Kind == "Secret" || object.Kind == "ConfigMap") {
		return match[1]
	}
	return ""
}

// withoutPlainHashes replaces each name hash, which would let anyone test a guess of the decrypted content, by the one in stamped:
// the same build with text made from the ciphertext. If that lacks the object, the hash is made from inputs.
func withoutPlainHashes(objects, stamped []manifest.Object, inputs string) ([]manifest.Object, error) {
	objects = slices.Clone(objects)
	for _, object := range slices.Clone(objects) {
		stem := beforeHash(object)
		if stem == "" {
			continue
		}
		name := stem + hashLetters.Replace(reuse.Digest(inputs, object.Kind, stem)[:10])
		if i := slices.IndexFunc(stamped, func(o manifest.Object) bool {
			return o.Kind == object.Kind && o.Namespace == object.Namespace && beforeHash(o) == stem
		}); i >= 0 {
			name = stamped[i].Name
		}
		for i, user := range objects {
			if name == object.Name || !bytes.Contains(user.YAML, []byte(object.Name)) {
				continue
			}
			parsed, err := manifest.Parse(bytes.ReplaceAll(user.YAML, []byte(object.Name), []byte(name)))
			if err != nil {
				return nil, err
			}
			objects[i].Document = parsed.Documents[0]
		}
	}
	return objects, nil
}

// finishEncrypted keeps decrypted text out of the library's error, and says whether placeholders may have caused it.
func (w *walk) finishEncrypted(f finding.Finding) Result {
	var result Result
	result.APIs = w.result.APIs
	// The library reads the values of a Secret only for a replacement.
	result.Inconclusive = w.HasPlaceholders && (strings.Contains(f.Message, "delimiter") || strings.Contains(f.Message, "options.index") ||
		slices.ContainsFunc(w.encrypted, func(file *sops.File) bool {
			return slices.ContainsFunc(file.Values, func(v *sops.Value) bool { return len(v.Key) > 1 && v.Key[0] == "metadata" })
		}))
	if w.HasSecrets {
		f.Message = "the error is hidden, because the kustomization has decrypted values and the error may contain them"
	}
	result.Findings = []finding.Finding{f}
	return result
}
