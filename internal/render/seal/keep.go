package seal

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/volatile"
)

const (
	// RuleKey is the rule of the findings about values that can't be compared.
	RuleKey  = "seal-key"
	ruleKept = "seal-kept"
)

// Published is what the branch has of an Application. It is zero for a new one.
type Published struct {
	Objects []manifest.Object
	Record  *Record
	Random  []volatile.Fingerprint
	// Earlier is optional. It is the Application as the source commit that it was published from renders it.
	Earlier *Sealed
	// Others are the Applications from which it takes objects over. See TakesFrom.
	Others []Published
}

// Kept is the outcome of Keep.
type Kept struct {
	Objects []manifest.Object
	Record  *Record
	// Regenerated are the generated entries that lose their published values. RenewedFields must get new values with them.
	Regenerated   []Entry
	RenewedFields []volatile.Field
	// Unsure are sealed again only because nothing shows whether they have changed.
	Unsure []Entry
	// Immutable are the SealedSecrets whose Secret changes in a way that the API server refuses.
	Immutable []string
	Findings  []finding.Finding
}

// Entry names a key of a SealedSecret, or a checksum. Object is its object's Kind/name.
type Entry struct{ Namespace, Name, Object, Key string }

func (e entry) public() Entry { return Entry{e.namespace, e.name, e.owner, e.key} }

// comparison is whether an entry differs from the published one.
type comparison int

const (
	unknown comparison = iota
	same
	changed
	added
)

// keeper is one call of Keep.
type keeper struct {
	*Sealed
	published Published
	record    Record
	key       Key
}

// publishedEntry is an entry as the branch has it.
type publishedEntry struct {
	// text is the ciphertext or the checksum, and is empty if the branch has neither. clear is set if a waiver had it published as it is.
	text, label string
	clear       []byte
	// record is zero unless it is about text.
	record EntryRecord
}

// NeedsEarlier reports whether Keep can tell what has changed only from Published.Earlier.
func (s *Sealed) NeedsEarlier(record *Record, key Key) bool {
	if record == nil || record.Inputs == "" || record.Inputs == s.Inputs {
		return false
	}
	return slices.ContainsFunc(s.entries, func(e entry) bool {
		old, isRecorded := record.Entries[e.id()]
		return isRecorded && e.content != "" && (old.HMAC == "" || record.Key != key.ID() || s.undecrypted)
	})
}

// Keep returns objects, which Seal made, with the published ciphertext for each entry that has not changed, and with the published value
// for each generated entry that can keep it. isPreview is true if the result is not published, and the run that is may have another key.
func (s *Sealed) Keep(objects []manifest.Object, published Published, key Key, isPreview bool) (Kept, error) {
	k := s.newKeeper(published, key)
	old, comparisons := k.readPublished(), make([]comparison, len(s.entries))
	for i, e := range s.entries {
		comparisons[i] = k.holderOf(e).compare(e, old[i])
	}
	renewed := k.renewedGroups(comparisons)
	out := Kept{Record: &Record{
		Inputs: s.Inputs, Key: cmp.Or(key.ID(), k.record.Key), Certificate: s.Target.fingerprint, Regenerate: s.Target.regenerate, Entries: map[string]EntryRecord{},
	}}
	chosen := make([]string, len(s.entries))
	for i, e := range s.entries {
		var err error
		if chosen[i], err = k.holderOf(e).choose(e, old[i], comparisons[i], renewed, &out); err != nil {
			return out, err
		}
	}
	for _, f := range s.fields {
		if renewed[f.group] {
			out.RenewedFields = append(out.RenewedFields, f.Field)
		}
	}
	out.Regenerated = append(out.Regenerated, k.renamedEntries(comparisons)...)
	out.Immutable = k.refusedUpdates(objects, comparisons, renewed)
	out.Findings = append(out.Findings, k.keyFindings(out.Unsure, isPreview)...)
	err := k.write(objects, chosen, old, &out)
	return out, err
}

func (s *Sealed) newKeeper(published Published, key Key) keeper {
	return keeper{Sealed: s, published: published, record: *cmp.Or(published.Record, &Record{}), key: key}
}

func (k keeper) find(e entry, isKind func(*manifest.Document) bool) *manifest.Document {
	for _, object := range slices.Backward(k.holderOf(e).published.Objects) {
		if object.Name == e.name && cmp.Or(object.Namespace, k.namespace) == e.namespace && isKind(object.Document) {
			return object.Document
		}
	}
	return nil
}

func (k keeper) findSealed(e entry) (sealed sealedSecret, found bool) {
	d := k.find(e, isSealedSecret)
	found = d != nil && json.Unmarshal(d.JSON, &sealed) == nil
	return sealed, found
}

// readPublished returns what the branch has for each entry. It parses each object once.
func (k keeper) readPublished() []publishedEntry {
	all := make([]publishedEntry, len(k.entries))
	var (
		sealed    sealedSecret
		clear     plainSecret
		checksums []text
	)
	for i, e := range k.entries {
		if i == 0 || k.entries[i-1].object != e.object || k.entries[i-1].isChecksum != e.isChecksum {
			sealed, clear, checksums = sealedSecret{}, plainSecret{}, nil
			if !e.isChecksum {
				sealed, _ = k.findSealed(e)
				if d := k.find(e, CanSeal); d != nil {
					clear, _ = parseSecret(d) // An invalid Secret has no value to keep.
				}
			} else if d := k.find(e, func(d *manifest.Document) bool { return d.Label() == e.owner || d.Label() == "Sealed"+e.owner }); d != nil {
				fields, _ := d.Fields() // Sluice wrote this YAML itself.
				checksums = texts(fields, "")
			}
		}
		old := publishedEntry{text: sealed.Spec.EncryptedData[e.key], label: scopeOf(sealed.Metadata.Annotations, strict).label(e.namespace, e.name), clear: clear.Data[e.key]}
		if at := slices.IndexFunc(checksums, func(t text) bool { return t.path == e.key }); at >= 0 {
			old = publishedEntry{text: checksums[at].value}
		}
		if record := k.holderOf(e).record.Entries[e.id()]; record.Published == shortDigest(old.text) {
			old.record = record
		}
		all[i] = old
	}
	return all
}

// compare says whether an entry's value has changed, or for a generated one, whether what surrounds the generated text has.
func (k keeper) compare(e entry, old publishedEntry) comparison {
	verdict := func(isSame bool) comparison {
		if isSame {
			return same
		}
		return changed
	}
	switch {
	case old.text == "" && (old.clear == nil || !e.isGenerated):
		return added
	case old.text == "":
		return verdict(!e.random.WasEdited(k.published.Random))
	case e.isGenerated && (old.label != e.label || k.published.Record != nil && k.record.Regenerate != k.Target.regenerate):
		return changed
	case old.record.Published == "" && e.isChecksum:
		// It may be the chart's own.
		return changed
	case old.record.Published == "" || e.isGenerated && !old.record.Generated:
		return unknown
	case e.content != "" && old.record.HMAC != "" && k.record.Key == k.key.ID() && (!k.undecrypted || old.record.HMAC == k.hmac(e, old.text)):
		return verdict(old.record.HMAC == k.hmac(e, old.text))
	case k.Inputs != "" && k.Inputs == k.record.Inputs:
		return same
	}
	if earlier := k.published.Earlier; earlier != nil && earlier.Inputs == k.record.Inputs && earlier.undecrypted == k.undecrypted && e.content != "" {
		if at := slices.IndexFunc(earlier.entries, func(other entry) bool { return other.id() == e.id() && other.content != "" }); at >= 0 {
			return verdict(earlier.entries[at].content == e.content)
		}
	}
	return unknown
}

// hmac includes the ciphertext, so that equal values can't be told from their HMACs.
func (k keeper) hmac(e entry, published string) string { return k.key.mac(published, e.content) }

// renewedGroups returns the groups that need newly generated text. Sluice can't read a published value, so if one member of a group
// is new or has changed, no member can keep its value.
func (k keeper) renewedGroups(comparisons []comparison) map[int]bool {
	renewed := map[int]bool{}
	for i, e := range k.entries {
		if e.isGenerated && (comparisons[i] == changed || comparisons[i] == added) {
			renewed[e.group] = true
		}
	}
	for _, f := range k.fields {
		if (k.published.Record != nil || len(k.published.Others) > 0) && !f.IsRecorded(k.published.Random) {
			renewed[f.group] = true
		}
	}
	return renewed
}

// choose returns what to publish for an entry, or "" for what Seal made. It adds to out what the user should know of that.
func (k keeper) choose(e entry, old publishedEntry, c comparison, renewed map[int]bool, out *Kept) (string, error) {
	name, isNewCertificate := e.public(), k.record.Certificate != k.Target.fingerprint
	warn := func(message, remedy string) {
		out.Findings = append(out.Findings, finding.Warningf(ruleKept, "%s", message).About(e.owner).Fix("%s set regenerate in the sealed_secrets block.", remedy))
	}
	switch {
	case c == added:
	case e.isGenerated && renewed[e.group]:
		out.Regenerated = append(out.Regenerated, name)
	case e.isGenerated && old.text == "":
		return k.Target.encrypt(e.label, old.clear)
	case e.isGenerated:
		if c == unknown && e.content != "" {
			warn("a generated value stays as it was published, and nothing shows whether the text around it has changed", "If this commit edits that text,")
		}
		if isNewCertificate && k.published.Record != nil {
			warn("a generated value stays sealed with an earlier certificate, because only the controller can read it", "The controller keeps its old keys. If the cluster has lost that one,")
		}
		return old.text, nil
	case !e.isChecksum && (isNewCertificate || old.label != e.label):
	case e.isChecksum && k.coversRenewed(e, renewed):
	case c == same:
		return old.text, nil
	case c == unknown:
		out.Unsure = append(out.Unsure, name)
	}
	return "", nil
}

// coversRenewed reports whether a checksum depends on a call that a renewed entry does.
func (k keeper) coversRenewed(checksum entry, renewed map[int]bool) bool {
	return slices.ContainsFunc(k.entries, func(e entry) bool {
		return e.isGenerated && renewed[e.group] && slices.ContainsFunc(e.calls, func(c volatile.Call) bool { return slices.Contains(checksum.calls, c) })
	})
}

// refusedUpdates finds the Secrets that change their type, or their data although they are immutable.
func (k keeper) refusedUpdates(objects []manifest.Object, comparisons []comparison, renewed map[int]bool) (labels []string) {
	for i, e := range k.entries {
		if e.isChecksum || i > 0 && k.entries[i-1].object == e.object {
			continue
		}
		var next sealedSecret
		old, found := k.findSealed(e)
		if !found || json.Unmarshal(objects[e.object].JSON, &next) != nil {
			continue
		}
		changes := !next.Spec.Template.Immutable || len(next.Spec.EncryptedData) != len(old.Spec.EncryptedData)
		for j, other := range k.entries {
			changes = changes || other.object == e.object && (comparisons[j] >= changed || other.isGenerated && renewed[other.group])
		}
		if old.Spec.Template.Immutable && changes || cmp.Or(old.Spec.Template.Type, "Opaque") != next.Spec.Template.Type {
			labels = append(labels, e.owner)
		}
	}
	return labels
}

func (k keeper) keyFindings(unsure []Entry, isPreview bool) (findings []finding.Finding) {
	const setKey = "Give the jobs that publish a secret variable " + KeyVariable + ", with the output of \"openssl rand -base64 32\"."
	if k.needsKey != "" && k.key.ID() == "" && (!isPreview || k.record.Key == "") {
		f := finding.Errorf(RuleKey, "without %s, a run can't tell whether the Secrets have changed: %s", KeyVariable, k.needsKey).Fix(setKey)
		if isPreview {
			f.Severity = finding.Warning
		}
		return []finding.Finding{f}
	}
	for _, e := range unsure {
		f := finding.Warningf(RuleKey, "nothing shows whether a value has changed, so it is sealed again, and the Pods that have its checksum restart").About(e.Object)
		switch {
		case k.undecrypted || isPreview && k.record.Key != "" && k.key.ID() == "":
			f.Message = "this job can't see whether a sealed value has changed, so the plan assumes that it has"
			f.Remedy = "The run that publishes has the keys, and seals only what differs."
		case k.key.ID() == "":
			f.Remedy = setKey
		}
		findings = append(findings, f)
	}
	return findings
}

// write sets out.Objects to objects with the chosen texts, and records each entry.
func (k keeper) write(objects []manifest.Object, chosen []string, old []publishedEntry, out *Kept) error {
	out.Objects = slices.Clone(objects)
	for start, end := 0, 0; start < len(k.entries); start = end {
		at := k.entries[start].object
		fields, err := objects[at].Fields()
		if err != nil {
			return err
		}
		checksums := texts(fields, "")
		for ; end < len(k.entries) && k.entries[end].object == at; end++ {
			e, current := k.entries[end], text{}
			if e.isChecksum {
				current = checksums[slices.IndexFunc(checksums, func(t text) bool { return t.path == e.key })]
			} else {
				current.value, _ = encryptedData(fields)[e.key].(string)
				current.set = func(s string) { encryptedData(fields)[e.key] = s }
			}
			published := cmp.Or(chosen[end], current.value)
			current.set(published)
			record := EntryRecord{Published: shortDigest(published), Generated: e.isGenerated}
			if k.key.ID() != "" && e.content != "" {
				record.HMAC = k.hmac(e, published)
			} else if k.key.ID() == "" && published == old[end].text {
				record.HMAC = old[end].record.HMAC
			}
			out.Record.Entries[e.id()] = record
		}
		if out.Objects[at].Document, err = manifest.New(fields); err != nil {
			return err
		}
	}
	return nil
}
