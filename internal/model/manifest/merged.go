package manifest

import (
	"bytes"
	"regexp"
	"slices"

	"github.com/sluice-run/sluice/internal/model/yamlfile"
)

// identityKey matches the paths of the keys that tell objects apart.
var identityKey = regexp.MustCompile(`^(items\[\d+\]\.)*(apiVersion|kind|metadata|items)$`)

// MergedObjects returns the duplicate key which shows that two objects were read as one, as after a lost --- line.
func (d *Document) MergedObjects() (key yamlfile.DuplicateKey, merged bool) {
	at := slices.IndexFunc(d.DuplicateKeys, func(key yamlfile.DuplicateKey) bool { return !key.SameValue && identityKey.MatchString(key.Path) })
	if at < 0 {
		return key, false
	}
	return d.DuplicateKeys[at], true
}

// IsObject reports whether a document has a kind, and a name unless its kind needs none.
func (d *Document) IsObject() bool {
	return d.Kind != "" && (d.Name != "" || d.Group() == "kustomize.config.k8s.io" || bytes.Contains(d.JSON, []byte(`"generateName":`)))
}
