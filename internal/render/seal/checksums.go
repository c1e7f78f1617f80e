package seal

import (
	"bytes"
	"crypto/rand"
	"encoding/hex"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/secret"
)

// A chart restarts its Pods when a Secret changes by putting the Secret's digest in an annotation. Anyone could test a guess against
// that digest, so it is replaced by a random one, which changes only when the chart's would.

var (
	checksumName = regexp.MustCompile(`(?i)checksum|hash|digest|(?:^|[^a-z])(?:sha(?:1|256|512)?|md5)(?:sum)?(?:$|[^a-z])`)
	secretName   = regexp.MustCompile(`(?i)secret|passw|credential|token`)
	// otherName is for digests that people or controllers read.
	otherName  = regexp.MustCompile(`(?i)config-?map|commit|git|revision|image|version|build`)
	configName = regexp.MustCompile(`(?i)conf|\.(?:ya?ml|json|toml|ini|properties)$`)
)

// place is where a text is in an object.
type place int

const (
	// ownAnnotation is in the object's own metadata, and podAnnotation anywhere deeper. A Secret's own count as the latter.
	ownAnnotation place = iota
	podAnnotation
	envValue
)

// checksums recognises the digests of one Application's Secrets.
type checksums struct {
	// known were made from decrypted text.
	known      []string
	hasSecrets bool
	// configIsPlain is true if the Application keeps its configuration files in ConfigMaps.
	configIsPlain bool
}

func newChecksums(objects []manifest.Object, known []string) checksums {
	c, inSecret := checksums{known: known}, false
	for _, object := range objects {
		c.configIsPlain = c.configIsPlain || object.Kind == "ConfigMap"
		if CanSeal(object.Document) {
			s, _ := parseSecret(object.Document) // Seal reports that.
			c.hasSecrets = true
			inSecret = inSecret || configName.MatchString(object.Name) || slices.ContainsFunc(slices.Collect(maps.Keys(s.Data)), configName.MatchString)
		}
	}
	c.configIsPlain = c.configIsPlain && !inSecret
	return c
}

// is reports whether a value may be the digest of a Secret. A replaced digest still restarts Pods, so it errs towards yes.
func (c checksums) is(at place, name, value string) bool {
	switch {
	// A program may compare a password with the digest in a variable such as PASSWORD_SHA2.
	case !secret.IsHexDigest(value) || at == envValue && !strings.Contains(strings.ToLower(name), "checksum"):
		return false
	case slices.Contains(c.known, value):
		return true
	case !c.hasSecrets:
		return false
	case secretName.MatchString(name):
		return checksumName.MatchString(name) || len(value) == 64
	}
	isOfSomethingElse := otherName.MatchString(name) || c.configIsPlain && configName.MatchString(name)
	return at == podAnnotation && checksumName.MatchString(name) && !isOfSomethingElse
}

// mayHave is a quick test that spares most objects from being decoded.
func mayHave(d *manifest.Document) bool {
	return d.Kind != "CustomResourceDefinition" && (bytes.Contains(d.JSON, []byte(`nnotations":{`)) || bytes.Contains(d.JSON, []byte(`"env":[`)))
}

// text is an annotation or an environment variable.
type text struct {
	at place
	// path identifies it within its object, and ends with name.
	path, name, value string
	set               func(string)
}

// texts lists an object's annotations and environment variables at any depth, in a fixed order.
func texts(value any, path string) (found []text) {
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			fields, _ := item.(map[string]any)
			name, _ := fields["name"].(string)
			if content, isText := fields["value"].(string); isText && strings.HasSuffix(path, ".env") {
				found = append(found, text{envValue, path + "." + name, name, content, func(s string) { fields["value"] = s }})
			} else if name != "" {
				found = append(found, texts(item, path+"."+name)...)
			} else {
				found = append(found, texts(item, path+"."+strconv.Itoa(i))...)
			}
		}
	case map[string]any:
		at := podAnnotation
		if path == ".metadata.annotations" {
			at = ownAnnotation
		}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if content, isText := value[key].(string); !isText {
				found = append(found, texts(value[key], path+"."+key)...)
			} else if strings.HasSuffix(path, "nnotations") {
				found = append(found, text{at, path + "." + key, key, content, func(s string) { value[key] = s }})
			}
		}
	}
	return found
}

// in returns the checksums in an object's fields.
func (c checksums) in(fields map[string]any) []text {
	return slices.DeleteFunc(texts(fields, ""), func(t text) bool {
		if fields["kind"] == "Secret" || fields["kind"] == "SealedSecret" {
			t.at = podAnnotation
		}
		return !c.is(t.at, t.name, t.value)
	})
}

// Checksums returns the digests in objects that Seal knows by their names, and replaces.
func Checksums(objects []manifest.Object) (digests []string) {
	c := newChecksums(objects, nil)
	for _, object := range objects {
		if mayHave(object.Document) {
			fields, _ := object.Fields() // Sluice wrote this YAML itself.
			for _, t := range c.in(fields) {
				digests = append(digests, t.value)
			}
		}
	}
	return digests
}

// ReplacedChecksums returns those of some digests that Seal replaces everywhere in objects.
func ReplacedChecksums(objects []manifest.Object, digests []string) []string {
	c := checksums{known: digests}
	return slices.DeleteFunc(slices.Clone(digests), func(digest string) bool {
		return slices.ContainsFunc(objects, func(object manifest.Object) bool {
			count := bytes.Count(object.JSON, []byte(digest))
			if count == 0 || CanSeal(object.Document) {
				return false
			}
			fields, _ := object.Fields() // Sluice wrote this YAML itself.
			return !mayHave(object.Document) || count > len(slices.DeleteFunc(c.in(fields), func(t text) bool { return t.value != digest }))
		})
	})
}

func newChecksum() string {
	random := make([]byte, 16)
	_, _ = rand.Read(random) // It never fails.
	return hex.EncodeToString(random)
}
