package seal

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-run/sluice/internal/model/volatile"
)

// shop has a fixed password, and a generated key whose certificate is in a webhook.
func shop(target *Target, password, template string) Input {
	in := input(target, fmt.Sprintf(secretHead+`metadata: {name: db}
stringData: {password: %s, tls.key: %s}
---
apiVersion: v1
kind: Webhook
metadata: {name: hook}
caBundle: %[2]s`, password, newChecksum()+"x"))
	call := volatile.Call{Function: "genCA"}
	in.Inputs, in.Random = shortDigest(password, template), []volatile.Field{
		{Kind: "Secret", Name: "db", Path: []volatile.Step{{Key: "stringData"}, {Key: "tls.key"}}, LineDigests: template, Call: call},
		{Kind: "Webhook", Name: "hook", Path: []volatile.Step{{Key: "caBundle"}}, LineDigests: "ca", Call: call},
	}
	return in
}

func TestKeep(t *testing.T) {
	target, key, otherKey, none := newTarget(), NewKey(), NewKey(), Key{}
	type change func(next *Input, from *Published)
	var (
		otherInputs change = func(next *Input, _ *Published) { next.Inputs = "other" }
		noEarlier   change = func(_ *Input, from *Published) { from.Earlier = nil }
	)
	moved := func(next *Input, from *Published) {
		next.Random, next.Inputs, *from = next.Random[:1], "other", Published{Others: []Published{*from}}
	}
	values := func(password, template string) change {
		return func(next *Input, _ *Published) { *next = shop(target, password, template) }
	}
	retarget := func(edit func(*Target)) change {
		return func(next *Input, _ *Published) {
			next.Target = new(*target)
			edit(next.Target)
		}
	}
	for name, test := range map[string]struct {
		first, second Key
		changes       []change
		want          string
	}{
		"the same inputs":                       {none, none, []change{noEarlier}, "kept [password tls.key]"},
		"other inputs, by the key":              {key, key, []change{otherInputs, noEarlier}, "kept [password tls.key]"},
		"other inputs, by a render":             {none, none, []change{otherInputs}, "kept [password tls.key]"},
		"another key":                           {key, otherKey, []change{otherInputs}, "kept [password tls.key]"},
		"nothing to compare with":               {none, none, []change{otherInputs, noEarlier}, "kept [tls.key] unsure [password] warning seal-kept warning seal-key"},
		"a render of other inputs":              {none, none, []change{otherInputs, func(_ *Input, from *Published) { from.Earlier.Inputs = "moved" }}, "kept [tls.key] unsure [password] warning seal-kept warning seal-key"},
		"a new value, by the key":               {key, key, []change{values("new", "one"), noEarlier}, "kept [tls.key]"},
		"a new value, by a render":              {none, none, []change{values("new", "one")}, "kept [tls.key]"},
		"an edited template":                    {key, key, []change{values("hunter2", "two")}, "kept [password] regenerated [tls.key] with 1 field"},
		"another Application":                   {none, none, []change{moved}, "kept [password tls.key]"},
		"another Application, by the key":       {key, key, []change{noEarlier, moved}, "kept [password tls.key]"},
		"another Application and value":         {key, key, []change{values("new", "one"), moved}, "kept [tls.key]"},
		"another Application, with the webhook": {key, key, []change{func(_ *Input, from *Published) { *from = Published{Others: []Published{*from}} }}, "kept [password] regenerated [tls.key] with 1 field"},
		"a renamed key": {key, key, []change{func(next *Input, _ *Published) {
			next.Objects[0] = parse(secretHead + "metadata: {name: db}\nstringData: {password: hunter2, key.pem: other}")[0]
			next.Random[0].Path[1].Key = "key.pem"
		}}, "kept [password] regenerated [tls.key] with 1 field"},
		"the same text from other ciphertext": {key, key, []change{values("hunter2", "rotated"), func(next *Input, _ *Published) { next.Random[0].PrivateLineDigests = "one" }}, "kept [password tls.key]"},
		"a new webhook":                       {key, key, []change{func(_ *Input, from *Published) { from.Random = nil }}, "kept [password] regenerated [tls.key] with 1 field"},
		"a new certificate":                   {key, key, []change{retarget(func(t *Target) { t.fingerprint = "second" })}, "kept [tls.key] warning seal-kept"},
		"a new scope":                         {key, key, []change{retarget(func(t *Target) { t.scope = clusterWide })}, "kept [] regenerated [tls.key] with 1 field"},
		"regenerate":                          {key, key, []change{retarget(func(t *Target) { t.regenerate = "now" })}, "kept [password] regenerated [tls.key] with 1 field"},
		"a lost state":                        {key, key, []change{func(_ *Input, from *Published) { from.Record, from.Random = nil, nil }}, "kept [tls.key] warning seal-kept"},
		"a record of other ciphertext": {key, key, []change{func(_ *Input, from *Published) {
			from.Record.Entries["shop/SealedSecret/db password"] = EntryRecord{Published: "other"}
		}}, "kept [tls.key] unsure [password] warning seal-key"},
		"values that weren't decrypted": {key, key, []change{otherInputs, values("placeholder", "one"), func(next *Input, _ *Published) { next.Undecrypted = true }}, "kept [tls.key] unsure [password] warning seal-key"},
		"a sensitive variable":          {none, none, []change{func(next *Input, _ *Published) { next.Inputs = "" }}, "kept [password tls.key] error seal-key"},
	} {
		first := must(Seal(shop(target, "hunter2", "one")))
		published := must(first.Sealed.Keep(first.Objects, Published{}, test.first, false))
		next, from := shop(target, "hunter2", "one"), Published{published.Objects, published.Record, volatile.Fingerprints(first.Random), first.Sealed, nil}
		for _, apply := range test.changes {
			apply(&next, &from)
		}
		second := must(Seal(next))
		if got := describe(published, must(second.Sealed.Keep(second.Objects, from, test.second, false))); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func describe(before, after Kept) string {
	old, next := encryptedData(must(before.Objects[0].Fields())), encryptedData(must(after.Objects[0].Fields()))
	text := fmt.Sprint("kept ", slices.DeleteFunc([]string{"password", "tls.key"}, func(key string) bool { return old[key] != next[key] }))
	for _, e := range after.Regenerated {
		text += fmt.Sprintf(" regenerated [%s] with %d field", e.Key, len(after.RenewedFields))
	}
	for _, e := range after.Unsure {
		text += fmt.Sprintf(" unsure [%s]", e.Key)
	}
	for _, f := range after.Findings {
		text += fmt.Sprint(" ", f.Severity, " ", f.Rule)
	}
	return text
}

// Two records of one value must have nothing in common that another value wouldn't have too.
func TestRecordRevealsNothing(t *testing.T) {
	target := newTarget()
	for _, key := range []Key{{}, NewKey()} {
		record := func(password string) []string {
			in := shop(target, password, "one")
			in.Inputs = "the digest of an encrypted file"
			out := must(Seal(in))
			return strings.Split(string(must(json.Marshal(must(out.Sealed.Keep(out.Objects, Published{}, key, false)).Record))), `"`)
		}
		first, again, other := record("hunter2"), record("hunter2"), record("hunter3")
		for i := range first {
			if first[i] == again[i] && first[i] != other[i] {
				t.Errorf("%q depends only on the value", first[i])
			}
		}
	}
}

func TestKeepFindsRefusedUpdates(t *testing.T) {
	target, key := newTarget(), NewKey()
	for _, test := range []struct {
		before, after string
		refused       bool
	}{
		{"immutable: true\nstringData: {a: b}", "immutable: true\nstringData: {a: b}", false},
		{"immutable: true\nstringData: {a: b}", "immutable: true\nstringData: {a: c}", true},
		{"immutable: true\nstringData: {a: b, c: d}", "immutable: true\nstringData: {a: b}", true},
		{"stringData: {a: b}", "immutable: true\nstringData: {a: c}", false},
		{"stringData: {a: b}", "type: Opaque\nstringData: {a: c}", false},
		{"stringData: {a: b}", "type: other\nstringData: {a: b}", true},
	} {
		var kept Kept
		for _, text := range []string{test.before, test.after} {
			out := must(Seal(input(target, secretHead+"metadata: {name: db}\n"+text)))
			kept = must(out.Sealed.Keep(out.Objects, Published{Objects: kept.Objects, Record: kept.Record}, key, false))
		}
		if got := len(kept.Immutable) > 0; got != test.refused {
			t.Errorf("%+v: got %v", test, got)
		}
	}
}
