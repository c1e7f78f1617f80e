package catalog

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Fingerprint hashes the parts of the catalog that affect objects of one kind. Clusters rarely have exactly the same custom kinds, and this
// lets them share cached results for the kinds that they have in common.
func (c *Catalog) Fingerprint(gvk schema.GroupVersionKind) string {
	kind := c.kinds[gvk]
	if !kind.Custom {
		kind = Kind{}
	}
	// Hashing doesn't fail.
	fingerprint, _ := c.fingerprints.Get(kind, func() (string, error) {
		if kind.Custom {
			return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%d %v %s", c.minor, kind, c.CustomSchema(kind)))), nil
		}
		return c.hashWithoutCustomKinds(), nil
	})
	return fingerprint
}

func (c *Catalog) hashWithoutCustomKinds() string {
	hash, definitions := sha256.New(), maps.Clone(c.file.Definitions)
	fmt.Fprintln(hash, c.minor)
	for _, kind := range c.file.Kinds {
		if kind.Custom {
			delete(definitions, kind.Schema)
		} else {
			fmt.Fprintln(hash, kind)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(definitions)) {
		fmt.Fprintf(hash, "%s %s\n", name, definitions[name])
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}
