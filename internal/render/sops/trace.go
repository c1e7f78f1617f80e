package sops

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/base/keypath"
	"github.com/sluice-run/sluice/internal/base/memo"
	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/volatile"
)

// RuleExposed is the rule for a decrypted value that would reach the branch in clear.
const RuleExposed = "sops-exposed"

// Rendered is the output of one render.
type Rendered struct {
	Objects []manifest.Object
	Random  []volatile.Field
}

// Trace finds where a render put decrypted values, in whatever form: it renders again with other values, and compares.
// That takes one more render if no value is exposed. Otherwise it halves the values until it can name each.
type Trace struct {
	Values []*Value
	Rendered
	// Render renders again. It returns false if that fails.
	Render func(Replacements) (Rendered, bool)

	// IsOmitted and IsSealed report whether an object stays off the branch, and whether it is published as a SealedSecret.
	IsOmitted, IsSealed func(manifest.Object) bool
	// IsReplaced reports whether sealing replaces a checksum.
	IsReplaced func(checksum string) bool
	// IsWaived reports whether the user lets a value out.
	IsWaived func(finding.Finding) bool
}

// Flow is what a Trace found.
type Flow struct {
	// Refused and Waived are about the values that would be published in clear. Refused may be cut short.
	Refused, Waived []finding.Finding
	// IsUsed is false if no object depends on a secret value.
	IsUsed bool
	// Checksums are the digests of decrypted text that sealing must replace.
	Checksums []string
	// Entries are the decoded entries of sealed Secrets that depend on a decrypted value.
	Entries []string
	// Places are the fields that have a value or a part of one, whether sealed or waived.
	Places []Place
	// Random are the random fields whose line digests may depend on a decrypted value.
	Random []volatile.Field
}

// Place names a field by its object's label and its last key.
type Place struct{ Object, Key string }

// maxRefused limits the renders that are spent on an Application which is held anyway.
const maxRefused = 10

type tracer struct {
	Trace
	Flow Flow
	// varying are the fields that differ between renders of the same values. They are found only when needed.
	varying    []volatile.Field
	hasVarying bool
	inNames    memo.Map[*Value, bool]
}

// Run runs the trace.
func (t Trace) Run() Flow {
	r := &tracer{Trace: t}
	if secrets := slices.DeleteFunc(slices.Clone(t.Values), func(v *Value) bool { return !v.IsSecret() }); len(secrets) > 0 {
		r.visit(secrets)
	}
	slices.Sort(r.Flow.Checksums)
	slices.Sort(r.Flow.Entries)
	r.Flow.Checksums, r.Flow.Entries = slices.Compact(r.Flow.Checksums), slices.Compact(r.Flow.Entries)
	return r.Flow
}

func (r *tracer) visit(values []*Value) {
	if len(r.Flow.Refused) >= maxRefused {
		return
	}
	other, isRendered := r.renderWith(values, (*Value).unlike)
	if v := values[0]; !isRendered && len(values) == 1 && v.alike() != v.Text {
		other, isRendered = r.renderWith(values, (*Value).alike)
	}
	var exposed []spot
	if isRendered {
		if exposed = r.exposed(r.differences(values, other), values); len(exposed) == 0 {
			return
		}
	}
	if len(values) > 1 {
		r.visit(values[:len(values)/2])
		r.visit(values[len(values)/2:])
		return
	}
	if !isRendered {
		r.Flow.IsUsed, r.Flow.Random = true, r.Random
		exposed = r.exposed(search(r.Objects, values[0], true), values)
	}
	// One finding for each object is enough.
	for _, s := range slices.CompactFunc(exposed, func(a, b spot) bool { return a.object == b.object }) {
		if f := r.finding(values[0], s); r.IsWaived(f) {
			r.Flow.Waived = append(r.Flow.Waived, f)
		} else {
			r.Flow.Refused = append(r.Flow.Refused, f)
		}
	}
}

func (r *tracer) renderWith(values []*Value, replace func(*Value) string) (Rendered, bool) {
	replacements := Replacements{}
	for _, v := range values {
		replacements[v] = replace(v)
	}
	return r.Render(replacements)
}

// differences returns the fields of the real objects that depend on the values which other was rendered without.
func (r *tracer) differences(values []*Value, other Rendered) (found []spot) {
	// A random field always differs. Its line digests, which leave the random parts out, show whether the rest does.
	var random []volatile.Field
	for _, f := range r.Random {
		isSame := slices.ContainsFunc(other.Random, func(o volatile.Field) bool { return SameField(f, o) && f.LineDigests == o.LineDigests })
		if f.LineDigests == "" || isSame {
			random = append(random, f)
		} else {
			r.Flow.Random = append(r.Flow.Random, f)
		}
	}
	for _, f := range volatile.Compare(r.Objects, other.Objects) {
		for _, s := range spotsOf(r.Objects, other.Objects, f) {
			if !s.isWithin(random) && (s.isWithin(r.Random) || r.isSafe(s) || !s.isWithin(r.findVarying())) {
				found = append(found, s)
				continue
			}
			for _, v := range values {
				found = append(found, slices.DeleteFunc(search([]manifest.Object{s.object}, v, false), func(hit spot) bool { return !hit.isWithin([]volatile.Field{f}) })...)
			}
		}
	}
	r.Flow.IsUsed = r.Flow.IsUsed || len(found)+len(r.Flow.Random) > 0
	return found
}

// SameField reports whether two renders mean the same field.
func SameField(a, b volatile.Field) bool {
	return a.Label() == b.Label() && a.Namespace == b.Namespace && a.Template == b.Template && a.PathString() == b.PathString()
}

func (r *tracer) findVarying() []volatile.Field {
	if !r.hasVarying {
		if again, isRendered := r.Render(nil); isRendered {
			r.varying = volatile.Compare(r.Objects, again.Objects)
		}
		r.hasVarying = true
	}
	return r.varying
}

// isSafe is false for the names of a sealed Secret's entries, which are published in clear like its metadata.
func (r *tracer) isSafe(s spot) bool {
	return r.IsOmitted(s.object) || s.isEntry() && r.IsSealed(s.object)
}

// exposed records the spots in the Flow, and returns those that would be published in clear.
func (r *tracer) exposed(spots []spot, values []*Value) (exposed []spot) {
	for _, s := range spots {
		if r.IsOmitted(s.object) {
			continue
		}
		isChecksum := s.isChecksum(values)
		switch {
		case r.isSafe(s):
			r.Flow.Entries = append(r.Flow.Entries, s.decoded())
		case isChecksum && r.IsReplaced(s.text):
			r.Flow.Checksums = append(r.Flow.Checksums, s.text)
		default:
			exposed = append(exposed, s)
		}
		if place := (Place{s.object.Label(), s.lastKey()}); !isChecksum && !slices.Contains(r.Flow.Places, place) {
			r.Flow.Places = append(r.Flow.Places, place)
		}
	}
	return exposed
}

func (r *tracer) finding(v *Value, s spot) finding.Finding {
	key, where := cmp.Or(keypath.Format(v.Key), "the whole file"), "in "+r.hide(s.field.PathString())
	remedy := "Have the object read it from a Secret. If it is no secret, move it to a plain file or leave it out of encrypted_regex"
	switch {
	case len(s.field.Path) == 0:
		where = "by deciding whether the object exists"
	case s.isChecksum([]*Value{v}):
		where = "as a checksum " + where
		remedy = "A checksum lets anyone test a guess. Sealing replaces those in annotations and labels, so add a sealed_secrets block, or turn the checksum off"
	case s.object.Group() == "argoproj.io" && strings.HasPrefix(s.object.Kind, "Application"):
		remedy = "A parent can't pass a decrypted value to a child. List the encrypted file in the child's valueFiles instead"
	case s.isEntry():
		remedy = "Add a sealed_secrets block to publish the Secret sealed, or keep it off the branch with a secret-data waiver that has omit = true"
	}
	return finding.Errorf(RuleExposed, "%s", ExposedMessage(key, where)).At(v.File, v.Line).About(s.field.Kind+"/"+r.hide(s.field.Name)).
		Fix("%s. To publish this one value, add a %s waiver with message = %q.", remedy, RuleExposed, "the decrypted value of "+key+" would *")
}

// ExposedMessage is the message of a finding of RuleExposed. Users' waivers match it.
func ExposedMessage(key, where string) string {
	return "the decrypted value of " + key + " would be written to git, " + where
}

// hide masks the decrypted values in a name or a path. A value that is a word of it by chance, as a database's name may be of
// its Secret's, is not revealed by it, so only a value that the render has put there counts.
func (r *tracer) hide(text string) string {
	for _, v := range r.Values {
		if !v.IsSecret() || v.Text == "" || !strings.Contains(text, v.Text) {
			continue
		}
		if isInNames, _ := r.inNames.Get(v, func() (bool, error) { return r.isInNames(v), nil }); isInNames {
			text = strings.ReplaceAll(text, v.Text, redact.Mask)
		}
	}
	return text
}

// isInNames reports whether the objects' names or keys have a value's text less often in a render without it.
func (r *tracer) isInNames(v *Value) bool {
	other, isRendered := r.renderWith([]*Value{v}, (*Value).unlike)
	count := func(objects []manifest.Object) (n int) {
		for _, object := range objects {
			n += strings.Count(object.Name, v.Text)
			for _, s := range leaves(object) {
				n += strings.Count(s.field.PathString(), v.Text)
			}
		}
		return n
	}
	return !isRendered || count(other.Objects) < count(r.Objects)
}
