// Package overlay patches rendered objects with the objects written in the HCL configuration, and adds those that are new.
package overlay

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-run/sluice/internal/base/plainjson"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
)

const ruleOverlay = "overlay-invalid"

// Apply merges each overlay, in order, into the object of the same kind and name as a JSON merge patch (RFC 7386).
// An overlay that matches no object is appended. objects is not modified. The error is a finding.
func Apply(objects []manifest.Object, overlays []application.Overlay) ([]manifest.Object, error) {
	if len(overlays) == 0 {
		return objects, nil
	}
	merged := &collection{objects: slices.Clone(objects), byName: map[identity][]int{}, addedBy: map[int]int{}}
	for i, object := range objects {
		merged.index(object.Document, i)
	}
	for _, overlay := range overlays {
		if err := merged.apply(overlay); err != nil {
			return nil, finding.From(err, ruleOverlay).At(overlay.File, overlay.Line)
		}
	}
	return merged.objects, nil
}

type identity struct{ group, kind, name string }

func identify(d *manifest.Document) identity { return identity{d.Group(), d.Kind, d.Name} }

type collection struct {
	objects []manifest.Object
	byName  map[identity][]int
	// addedBy maps an object's index to the List of the overlay that added it.
	addedBy map[int]int
}

func (c *collection) index(d *manifest.Document, at int) {
	// Objects with only generateName never match each other.
	if d.Name != "" {
		c.byName[identify(d)] = append(c.byName[identify(d)], at)
	}
}

func (c *collection) apply(overlay application.Overlay) error {
	patch, err := decode(overlay.JSON)
	if err != nil {
		return err
	}
	standalone, err := manifest.New(merge(nil, patch))
	if err != nil {
		return err
	}
	if standalone.APIVersion == "" || standalone.Kind == "" {
		return errors.New("an object lacks apiVersion or kind")
	}
	targets, err := c.targets(standalone, overlay.DefaultNamespace, overlay.List)
	if err != nil {
		return err
	}
	if len(targets) == 0 {
		c.index(standalone, len(c.objects))
		c.addedBy[len(c.objects)] = overlay.List
		c.objects = append(c.objects, manifest.Object{Document: standalone, File: overlay.File})
	}
	for _, i := range targets {
		if c.objects[i].Document, err = patched(c.objects[i].Document, standalone, patch); err != nil {
			return err
		}
	}
	return nil
}

// targets returns the indexes of the objects that an overlay matches. There are several only if the object was rendered twice.
func (c *collection) targets(overlay *manifest.Document, defaultNamespace string, list int) ([]int, error) {
	byNamespace := map[string][]int{}
	var sameName []int
	var namespaces []string
	for _, i := range c.byName[identify(overlay)] {
		namespace := cmp.Or(c.objects[i].Namespace, defaultNamespace)
		// If one list has the same name in two namespaces, those are separate objects, in either order.
		if list != 0 && c.addedBy[i] == list && namespace != cmp.Or(overlay.Namespace, defaultNamespace) {
			continue
		}
		sameName = append(sameName, i)
		if byNamespace[namespace] = append(byNamespace[namespace], i); len(byNamespace[namespace]) == 1 {
			namespaces = append(namespaces, namespace)
		}
	}
	if exact := byNamespace[cmp.Or(overlay.Namespace, defaultNamespace)]; exact != nil || overlay.Namespace != "" {
		return exact, nil
	}
	if len(namespaces) > 1 {
		return nil, finding.Errorf(ruleOverlay, "%s is in several namespaces: %s", overlay.Label(), strings.Join(namespaces, ", ")).
			Fix("Set metadata.namespace to choose which object to patch.")
	}
	return sameName, nil
}

func patched(target, overlay *manifest.Document, patch map[string]any) (*manifest.Document, error) {
	// Kubernetes treats both versions as one object, but their fields may differ.
	if target.APIVersion != overlay.APIVersion {
		return nil, finding.Errorf(ruleOverlay, "%s is written as %s, but was rendered as %s", overlay.Label(), overlay.APIVersion, target.APIVersion).
			Fix("Write it as %s.", target.APIVersion)
	}
	fields, err := target.Fields()
	if err != nil {
		return nil, err
	}
	result, err := manifest.New(merge(fields, patch))
	if err != nil {
		return nil, err
	}
	result.DuplicateKeys = target.DuplicateKeys
	return result, nil
}

// merge modifies target, which may be nil. It never modifies patch.
func merge(target, patch map[string]any) map[string]any {
	if target == nil {
		target = make(map[string]any, len(patch))
	}
	for key, value := range patch {
		switch value := value.(type) {
		case nil:
			delete(target, key)
		case map[string]any:
			nested, _ := target[key].(map[string]any)
			target[key] = merge(nested, value)
		default:
			target[key] = value
		}
	}
	return target
}

func decode(text json.RawMessage) (map[string]any, error) {
	var fields map[string]any
	if err := plainjson.Decode(text, &fields); err != nil {
		return nil, errors.New("an object is required")
	}
	_, err := exactNumbers(fields)
	return fields, err
}

// exactNumbers converts each number to the type that the YAML parser would use, so large integers lose no digits.
func exactNumbers(value any) (_ any, err error) {
	switch value := value.(type) {
	case map[string]any:
		for key, item := range value {
			if value[key], err = exactNumbers(item); err != nil {
				return nil, err
			}
		}
	case []any:
		for i, item := range value {
			if value[i], err = exactNumbers(item); err != nil {
				return nil, err
			}
		}
	case json.Number:
		if whole, err := value.Int64(); err == nil {
			return whole, nil
		}
		if whole, err := strconv.ParseUint(value.String(), 10, 64); err == nil {
			return whole, nil
		}
		float, err := value.Float64()
		if err != nil {
			return nil, errors.New("a number is too large")
		}
		return float, nil
	}
	return value, nil
}

// LocateFinding moves a finding to the overlay that set key, the name of the faulty field, or else to the overlay that added the object.
// If it is unclear which overlay set the field, the remedy names the last one that might have. key may be empty.
func LocateFinding(f finding.Finding, overlays []application.Overlay, object manifest.Object, key string) (_ finding.Finding, moved bool) {
	var matching []application.Overlay
	for _, overlay := range overlays {
		if overlay.Line > 0 && matches(overlay, object.Document) {
			matching = append(matching, overlay)
		}
	}
	if len(matching) == 0 || f.File != object.File {
		return f, false
	}
	// In compact JSON, an unescaped quote followed by a colon can only end a key.
	quotedKey, _ := json.Marshal(key) // It is a string.
	quotedKey = append(quotedKey, ':')
	at := slices.IndexFunc(matching, func(o application.Overlay) bool { return o.File == object.File })
	for i, overlay := range slices.Backward(matching) {
		count := bytes.Count(overlay.JSON, quotedKey)
		if key != "" && count == 0 {
			continue
		}
		if key != "" && count == bytes.Count(object.JSON, quotedKey) {
			at = i
		} else if at != i {
			f.Remedy = strings.TrimSpace(fmt.Sprintf("%s The object is patched at %s:%d.", f.Remedy, overlay.File, overlay.Line))
		}
		break
	}
	if at >= 0 {
		// The configuration is read at the run's revision, even for a pinned cluster.
		f.File, f.Line, f.Revision = matching[at].File, matching[at].Line, ""
	}
	return f, at >= 0
}

func matches(overlay application.Overlay, object *manifest.Document) bool {
	var head struct {
		APIVersion, Kind string
		Metadata         struct{ Name, Namespace string }
	}
	// A field of the wrong type stays empty, as it does in a Document.
	_ = json.Unmarshal(overlay.JSON, &head)
	return head.APIVersion == object.APIVersion && head.Kind == object.Kind && head.Metadata.Name == object.Name &&
		(head.Metadata.Namespace == "" || head.Metadata.Namespace == object.Namespace)
}
