// Package seal turns Secrets into SealedSecrets, which only the cluster's Sealed Secrets controller can open.
//
// Sealing is random, so Seal's output differs every time. Keep then puts back the published ciphertext of each entry that has not
// changed. It tells without storing anything against which a reader of the branch could test a guess.
package seal

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/volatile"
)

// Request says that an Application's objects must be sealed before they are published.
type Request struct {
	Target *Target
	// Inputs identifies the files and settings that the objects were made from. It is empty if they also depend on something that
	// must not be recorded, such as a sensitive variable.
	Inputs string
}

// Input is one rendered Application.
type Input struct {
	Request
	App     *application.Application
	Objects []manifest.Object
	Random  []volatile.Field
	// Checksums are digests of decrypted text. Undecrypted is true if the objects have placeholders for such text.
	Checksums   []string
	Undecrypted bool
	// FollowsBranches is true if the source commit alone doesn't determine the objects.
	FollowsBranches bool
}

// Output is an Application as it may be published.
type Output struct {
	Objects []manifest.Object
	// Random are the random fields that sealing doesn't keep.
	Random []volatile.Field
	Sealed *Sealed
}

// Sealed describes what Seal put in an Application's objects. It has digests of the values, so it must stay in memory.
type Sealed struct {
	Request
	id        application.ID
	namespace string
	entries   []entry
	// fields are the random fields of other objects that must agree with a generated entry.
	fields []groupedField
	// needsKey says why only a Key can show whether the entries have changed, or is empty.
	needsKey    string
	undecrypted bool
}

// entry is one key of a Secret, or a checksum.
type entry struct {
	// object is the position of its object, and owner that object's Kind/name. key is the path of a checksum.
	object                      int
	namespace, name, owner, key string
	// label is what the ciphertext is bound to.
	label string
	// content is a digest of the value, or if that is random, of all else that it is made from. It is empty if unknown.
	content string
	// random and calls are set if the value differs between renders. isGenerated is true if another value would do harm.
	random                  *volatile.Field
	calls                   []volatile.Call
	isGenerated, isChecksum bool
	// group is the same for the generated entries that must agree.
	group int
}

type groupedField struct {
	volatile.Field
	group int
}

// id is the entry's name in a Record.
func (e entry) id() string { return e.objectID() + e.key }

// objectID starts the id of each entry of the same object.
func (e entry) objectID() string { return e.namespace + "/" + e.owner + " " }

// sealer is one call of Seal.
type sealer struct {
	Input
	*Sealed
	// generated has the value of each entry, if it has generated text.
	generated []generatedValue
	kept      map[int]bool
}

// Seal replaces each Secret with a SealedSecret, and each checksum of a Secret with a random one.
func Seal(in Input) (out Output, err error) {
	if in.Target.Problem != nil {
		return out, in.Target.Problem
	}
	s := sealer{Input: in, Sealed: &Sealed{Request: in.Request, id: in.App.ID(), namespace: in.App.Destination.Namespace, undecrypted: in.Undecrypted}, kept: map[int]bool{}}
	c := newChecksums(in.Objects, in.Checksums)
	out.Objects, out.Sealed = slices.Clone(in.Objects), s.Sealed
	for i, object := range in.Objects {
		if out.Objects[i].Document, err = s.sealObject(i, c); err != nil {
			f := object.Locate(finding.Errorf("seal-invalid", "the Secret can't be sealed: %v", err)).About(object.Label()).Fix("Correct the Secret.")
			f.Final = true
			return Output{}, f
		}
	}
	for i, f := range in.Random {
		if !s.kept[i] {
			out.Random = append(out.Random, f)
		}
	}
	s.findGroups(out.Random)
	if in.Inputs == "" {
		s.needsKey = "they depend on a sensitive variable, a lookup, or a tool whose output is not cached"
	} else if in.FollowsBranches && slices.ContainsFunc(s.generated, generatedValue.hasOtherText) {
		s.needsKey = "one has a generated value within other text, and the Application follows another branch"
	}
	return out, nil
}

func (s *sealer) sealObject(i int, c checksums) (_ *manifest.Document, err error) {
	object, entries := s.Objects[i], len(s.entries)
	var fields map[string]any
	switch {
	case CanSeal(object.Document):
		fields, err = s.sealSecret(i)
	case mayHave(object.Document):
		fields, err = object.Fields()
	}
	if err != nil {
		return nil, err
	}
	for _, t := range c.in(fields) {
		e := entry{object: i, namespace: cmp.Or(object.Namespace, s.namespace), name: object.Name, owner: object.Label(), key: t.path, isChecksum: true}
		s.add(e, t.value, func(f volatile.Field) bool { return isField(t, f) })
		t.set(newChecksum())
	}
	if len(s.entries) == entries {
		return object.Document, nil
	}
	return manifest.New(fields)
}

func (s *sealer) sealSecret(i int) (map[string]any, error) {
	object := s.Objects[i]
	secret, err := parseSecret(object.Document)
	namespace, sealedFor := cmp.Or(object.Namespace, s.namespace), scopeOf(secret.Metadata.Annotations, s.Input.Target.scope)
	switch {
	case err != nil:
		return nil, err
	case object.Name == "":
		return nil, errors.New("it has no name")
	case namespace == "" && sealedFor != clusterWide:
		return nil, errors.New("neither it nor the Application's destination has a namespace")
	case slices.ContainsFunc(s.Objects, func(other manifest.Object) bool {
		return isSealedSecret(other.Document) && other.Name == object.Name && cmp.Or(other.Namespace, s.namespace) == namespace
	}):
		return nil, errors.New("the Application already has a SealedSecret of that name")
	}
	fields := newSealedSecret(namespace, object.Name, secret, sealedFor)
	for _, key := range slices.Sorted(maps.Keys(secret.Data)) {
		e := entry{object: i, namespace: namespace, name: object.Name, owner: "SealedSecret/" + object.Name, key: key, label: sealedFor.label(namespace, object.Name)}
		s.add(e, string(secret.Data[key]), func(f volatile.Field) bool { return entryOf(f) == key })
		if encryptedData(fields)[key], err = s.Input.Target.encrypt(e.label, secret.Data[key]); err != nil {
			return nil, err
		}
	}
	return fields, nil
}

// add records an entry. isIt tells which of its object's random fields it is, if any.
func (s *sealer) add(e entry, value string, isIt func(volatile.Field) bool) {
	for i, f := range s.Random {
		if f.In(s.Objects[e.object].Document) && isIt(f) {
			s.kept[i], e.random, e.calls = true, &f, append(e.calls, f.Call)
			e.isGenerated = e.isGenerated || !e.isChecksum && generates(f.Call.Function)
		}
	}
	switch {
	case e.random == nil:
		e.content = fmt.Sprintf("value %x", sha256.Sum256([]byte(value)))
	case e.random.LineDigests != "":
		e.content = "template " + cmp.Or(e.random.PrivateLineDigests, e.random.LineDigests)
	}
	generated := generatedValue{}
	if e.isGenerated {
		generated = generatedValue{e.calls, value}
	}
	s.entries, s.generated = append(s.entries, e), append(s.generated, generated)
}

func (s *sealer) findGroups(others []volatile.Field) {
	values := slices.Clone(s.generated)
	for _, f := range others {
		values = append(values, generatedValue{calls: []volatile.Call{f.Call}})
	}
	groups := groupsOf(values)
	for i := range s.entries {
		s.entries[i].group = groups[i]
	}
	for i, f := range others {
		if group := groups[len(s.entries)+i]; slices.Contains(groups[:len(s.entries)], group) {
			s.fields = append(s.fields, groupedField{f, group})
		}
	}
}
