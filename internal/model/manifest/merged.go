package manifest

import (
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
