package render

import (
	"slices"

	"github.com/sluice-run/sluice/internal/render/helm"
	"github.com/sluice-run/sluice/internal/reuse"
)

// joinValuesDigests returns a task.Result's ValuesDigest from those of its sources or parts. It is empty if any of them is,
// because values can't have turned that one off.
func joinValuesDigests(digests []string) string {
	if len(digests) == 0 || slices.Contains(digests, "") {
		return ""
	}
	return reuse.Digest(digests)[:12]
}

// hideSensitive masks the values of sensitive variables, so that a digest on the branch is of no use for guessing one.
func (j *job) hideSensitive(text []byte) string {
	return j.deps.PostRender.Variables().Hide(string(text))
}

// digestOfVariables takes variables or parameters as the Application has them, because expanded ones may hold the commit.
func digestOfVariables[T any](j *job, variables []T) string {
	if len(variables) == 0 {
		return ""
	}
	return reuse.Digest(j.hideSensitive(asJSON(variables)))
}

func (h *helmSource) valuesDigest(request helm.Request, found *helm.ValuesDigests) string {
	if found == nil {
		return ""
	}
	digests := slices.Clone(found.Layers)
	// Only these two layers are made from variables.
	for i, text := range map[int][]byte{0: h.options.Defaults, len(digests) - 1: request.Values} {
		if hidden := h.hideSensitive(text); hidden != string(text) {
			digests[i] = reuse.Digest(hidden)
		}
	}
	// A remote chart's defaults change only with its version.
	if h.remote == nil {
		digests = append(digests, found.Defaults)
	}
	for _, p := range request.FileParameters {
		digests = append(digests, p.Name, p.ID)
	}
	digests = append(digests, digestOfVariables(h.job, h.options.Parameters))
	return reuse.Digest(slices.DeleteFunc(digests, func(digest string) bool { return digest == "" }))
}
