package plan

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/sluice-run/sluice/internal/branch"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/volatile"
)

// keepPublishedValues copies the published ciphertext of unchanged Secrets, and the published values of waived random fields, into the
// new manifests. It reads the files as Sluice wrote them, so no value is taken from a hand edit.
func (in inputs) keepPublishedValues(d draft) (draft, error) {
	d.steps = slices.Clone(d.steps)
	for i, s := range d.steps {
		isPublished := s.Before != nil && len(s.Before.Manifests) > 0
		if s.isRemoval() || s.After.Sealed == nil && (s.After.Random == nil || !isPublished) {
			continue
		}
		objects, err := in.renderedObjects(s)
		var published []manifest.Object
		if err == nil && isPublished {
			published, err = branch.ParseFiles(in.published.Blobs, s.Before.Manifests)
		}
		if err == nil && s.After.Sealed != nil {
			d, s, objects, err = in.keepSealedValues(d, s, objects, published)
		}
		if err != nil {
			return d, err
		}
		if len(s.After.Random) > 0 && isPublished {
			record, _ := in.published.Snapshot.State.Application(s.ID)
			s.regenerated = append(s.regenerated, record.Sealed.Unsealed(s.After.Random, s.After.Spec.Destination.Namespace)...)
			d, objects = in.keepRandomValues(d, s, objects, published)
		}
		if d.steps[i], err = in.withObjects(s, objects); err != nil {
			return d, err
		}
	}
	return d, nil
}

// renderedObjects reads back the objects of a step's new manifests.
func (in inputs) renderedObjects(s step) ([]manifest.Object, error) {
	objects, err := branch.ParseFiles(in.pending, s.After.Manifests)
	if err != nil {
		return nil, err
	}
	if len(objects) != len(s.After.Templates) {
		return nil, fmt.Errorf("%d rendered objects read back as %d", len(s.After.Templates), len(objects))
	}
	for i := range objects {
		objects[i].File = s.After.Templates[i]
	}
	return objects, nil
}

func (in inputs) keepRandomValues(d draft, s step, objects, published []manifest.Object) (draft, []manifest.Object) {
	record, _ := in.published.Snapshot.State.Application(s.ID)
	if len(record.Random) == 0 && record.InputDigest == "" {
		d = d.report(s.ID, finding.Warningf("publish-state", "there is no record of what the waived random fields were made from, so an edit to the same line or to an argument doesn't go out").
			Fix("Those fields keep their published values. If this commit edits such a field's line or arguments, change the field again to publish the edit."))
	}
	objects, renewed := volatile.KeepPublished(s.After.Random, objects, published, record.Random)
	for _, field := range renewed {
		d = d.report(s.ID, finding.Warningf("publish-renewed", "%s has a new random value, because what it is made from has changed", field.PathString()).
			At(field.Template, 0).About(field.Label()).Fix("Update whatever else holds the old value, or set the value in a values file."))
	}
	return d, objects
}

// withObjects returns s with other objects in its new manifests.
func (in inputs) withObjects(s step, objects []manifest.Object) (_ step, err error) {
	s.After = new(*s.After)
	s.After.Manifests, err = in.desired.Layout.EncodeManifests(s.ID, s.After, objects, &bytes.Buffer{}, func(content []byte) (string, error) {
		return in.pending.Add(s.After.CompressionHint, content), nil
	})
	return s, err
}
