package seal

import (
	"slices"
	"testing"

	"github.com/sluice-run/sluice/internal/model/volatile"
)

func passwordField() volatile.Field {
	return volatile.Field{Kind: "Secret", Name: "db", Path: []volatile.Step{{Key: "stringData"}, {Key: "password"}}}
}

func TestFollow(t *testing.T) {
	before := parse(secretHead + "metadata: {name: db}\nstringData: {password: drawn}")
	for after, want := range map[string]string{
		"metadata: {name: db}\nstringData: {password: edited}":                 "/db",
		"metadata: {name: db, namespace: shop}\nstringData: {password: drawn}": "shop/db",
		"metadata: {name: east-db}\nstringData: {password: drawn}":             "/east-db",
		"metadata: {name: cache}\nstringData: {password: fixed}":               "/db",
	} {
		if got := Follow([]volatile.Field{passwordField()}, before, parse(secretHead+after)); len(got) != 1 || got[0].Namespace+"/"+got[0].Name != want {
			t.Errorf("%s: got %+v, want %s", after, got, want)
		}
	}
}

func TestUnsealed(t *testing.T) {
	record := &Record{Entries: map[string]EntryRecord{"shop/SealedSecret/db password": {Generated: true}, "blog/SealedSecret/db password": {}}}
	for namespace, want := range map[string][]Entry{"shop": {{"shop", "db", "SealedSecret/db", "password"}}, "blog": nil, "other": nil} {
		if got := record.Unsealed([]volatile.Field{passwordField(), passwordField()}, namespace); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", namespace, got, want)
		}
	}
}
