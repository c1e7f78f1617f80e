package branch

import (
	"bytes"
	"strconv"
	"strings"

	"github.com/sluice-run/sluice/internal/model/manifest"
)

// identity names an object, whatever its content.
type identity struct {
	group, kind, namespace, name string
}

func identify(d *manifest.Document) identity { return identity{d.Group(), d.Kind, d.Namespace, d.Name} }

// within gives the identity that the object has once it is applied to a namespace.
func (i identity) within(namespace string) identity {
	if i.kind == "Namespace" || i.kind == "CustomResourceDefinition" {
		i.namespace = ""
	} else if i.namespace == "" {
		i.namespace = namespace
	}
	return i
}

func (i identity) label() string { return i.kind + "/" + i.name }

// holdsData reports whether deleting the object deletes more than itself.
func (i identity) holdsData() bool {
	return i.group == "" && (i.kind == "Namespace" || i.kind == "PersistentVolumeClaim") ||
		i.group == "apiextensions.k8s.io" && i.kind == "CustomResourceDefinition"
}

// scan lists the objects in a file that Sluice wrote. It relies on the canonical
// form, since parsing every changed file of a fleet would take as long as rendering did.
func scan(content []byte) []identity {
	var found []identity
	inMetadata := false
	for line := range bytes.Lines(content) {
		if string(line) == "---\n" {
			found, inMetadata = append(found, identity{}), false
		}
		if len(found) == 0 || line[0] == '\n' || line[0] == ' ' && !inMetadata {
			continue
		}
		if line[0] != ' ' {
			inMetadata = string(line) == "metadata:\n"
		}
		key, value, _ := strings.Cut(strings.TrimSuffix(string(line), "\n"), ": ")
		if strings.HasPrefix(value, `"`) {
			value, _ = strconv.Unquote(value)
		}
		switch object := &found[len(found)-1]; key {
		case "apiVersion":
			object.group = (&manifest.Document{APIVersion: value}).Group()
		case "kind":
			object.kind = value
		case "  name":
			object.name = value
		case "  namespace":
			object.namespace = value
		}
	}
	return found
}
