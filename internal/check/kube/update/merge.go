package update

import (
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
)

// merged returns the object that the server validates, before its defaults. An apply keeps whatever the live object has that neither
// manifest mentions, such as earlier defaults.
func (a *apply) merged(live []byte, m merger) ([]byte, error) {
	target, err := a.target(live, m)
	if err != nil || a.method == replace {
		return target, err
	}
	return m.merge(a.before.JSON, target, live, live)
}

// merger patches objects as kubectl does. Without a strategy it uses JSON merge patches, as for custom resources.
type merger struct {
	strategy strategicpatch.LookupPatchMeta
}

// merge computes the three-way patch from original to modified, given current, and applies it to base.
func (m merger) merge(original, modified, current, base []byte) ([]byte, error) {
	if m.strategy == nil {
		patch, err := jsonmergepatch.CreateThreeWayJSONMergePatch(original, modified, current)
		if err != nil {
			return nil, err
		}
		return jsonpatch.MergePatch(base, patch)
	}
	patch, err := strategicpatch.CreateThreeWayMergePatch(original, modified, current, m.strategy, true)
	if err != nil {
		return nil, err
	}
	return strategicpatch.StrategicMergePatchUsingLookupPatchMeta(base, patch, m.strategy)
}

// serverSideStrategy makes a strategic merge act as server-side apply, which has no retainKeys to drop the defaults of a former choice.
// The server's own field manager would need the schemas of all kinds, which take longer to load than most runs take.
type serverSideStrategy struct{ strategicpatch.LookupPatchMeta }

func (s serverSideStrategy) LookupPatchMetadataForStruct(key string) (strategicpatch.LookupPatchMeta, strategicpatch.PatchMeta, error) {
	return withoutRetainKeys(s.LookupPatchMeta.LookupPatchMetadataForStruct(key))
}

func (s serverSideStrategy) LookupPatchMetadataForSlice(key string) (strategicpatch.LookupPatchMeta, strategicpatch.PatchMeta, error) {
	return withoutRetainKeys(s.LookupPatchMeta.LookupPatchMetadataForSlice(key))
}

func withoutRetainKeys(inner strategicpatch.LookupPatchMeta, meta strategicpatch.PatchMeta, err error) (strategicpatch.LookupPatchMeta, strategicpatch.PatchMeta, error) {
	meta.SetPatchStrategies(slices.DeleteFunc(meta.GetPatchStrategies(), func(strategy string) bool { return strategy == "retainKeys" }))
	return serverSideStrategy{inner}, meta, err
}
