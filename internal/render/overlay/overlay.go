// Package overlay merges objects written by hand over those that were rendered.
package overlay

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
)

const ruleOverlay = "overlay-invalid"

// Apply takes each overlay in turn, and merges it over the object that it names as a JSON merge
// patch (RFC 7386). One that names none is added at the end. objects is not changed. The error is a finding.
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
	// addedBy has the List of the overlay that added an object, by the object's index.
	addedBy map[int]int
}

func (c *collection) index(d *manifest.Document, at int) {
	// Objects with only generateName are all different.
	if d.Name != "" {
		c.byName[identify(d)] = append(c.byName[identify(d)], at)
	}
}

func (c *collection) apply(overlay application.Overlay) error {
	patch, err := decode(overlay.JSON)
	if err != nil {
		return err
	}
	alone, err := manifest.New(merge(nil, patch))
	if err != nil {
		return err
	}
	if alone.APIVersion == "" || alone.Kind == "" {
		return errors.New("an object lacks apiVersion or kind")
	}
	targets, err := c.targets(alone, overlay.DefaultNamespace, overlay.List)
	if err != nil {
		return err
	}
	if len(targets) == 0 {
		c.index(alone, len(c.objects))
		c.addedBy[len(c.objects)] = overlay.List
		c.objects = append(c.objects, manifest.Object{Document: alone, File: overlay.File})
	}
	for _, i := range targets {
		if c.objects[i].Document, err = patched(c.objects[i].Document, alone, patch); err != nil {
			return err
		}
	}
	return nil
}

// targets finds the object that an overlay names. There are several only if it was rendered more than once.
func (c *collection) targets(overlay *manifest.Document, defaultNamespace string, list int) ([]int, error) {
	byNamespace := map[string][]int{}
	var namesakes []int
	var namespaces []string
	for _, i := range c.byName[identify(overlay)] {
		namespace := cmp.Or(c.objects[i].Namespace, defaultNamespace)
		// Namesakes that one list puts in two namespaces are two objects, whichever is written first.
		if list != 0 && c.addedBy[i] == list && namespace != cmp.Or(overlay.Namespace, defaultNamespace) {
			continue
		}
		namesakes = append(namesakes, i)
		if byNamespace[namespace] = append(byNamespace[namespace], i); len(byNamespace[namespace]) == 1 {
			namespaces = append(namespaces, namespace)
		}
	}
	if exact := byNamespace[cmp.Or(overlay.Namespace, defaultNamespace)]; exact != nil || overlay.Namespace != "" {
		return exact, nil
	}
	if len(namespaces) > 1 {
		return nil, finding.Errorf(ruleOverlay, "%s is in several namespaces: %s", overlay.Label(), strings.Join(namespaces, ", ")).
			Fix("Set metadata.namespace to the one that is meant.")
	}
	return namesakes, nil
}

func patched(target, overlay *manifest.Document, patch map[string]any) (*manifest.Document, error) {
	// To Kubernetes they are one object, but their fields may differ.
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
	result.Repeats = target.Repeats
	return result, nil
}

// merge changes target, which may be nil, and never patch.
func merge(target, patch map[string]any) map[string]any {
	if target == nil {
		target = make(map[string]any, len(patch))
	}
	for key, value := range patch {
		switch value := value.(type) {
		case nil:
			delete(target, key)
		case map[string]any:
			below, _ := target[key].(map[string]any)
			target[key] = merge(below, value)
		default:
			target[key] = value
		}
	}
	return target
}

func decode(text json.RawMessage) (map[string]any, error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	var fields map[string]any
	if err := decoder.Decode(&fields); err != nil {
		return nil, errors.New("an object is required")
	}
	_, err := exactNumbers(fields)
	return fields, err
}

// exactNumbers types each number as the YAML parser would, so that a large integer keeps its digits.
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
