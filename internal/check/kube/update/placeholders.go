package update

import (
	"slices"
	"strconv"

	"github.com/sluice-run/sluice/internal/base/keypath"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/secret"
)

// simulateAround is simulate for objects with placeholders of argocd-vault-plugin. Each may be filled with the value that the other
// version has, so its field refuses nothing.
func (p *Predictor) simulateAround(a *apply, definition func() *manifest.Document) outcome {
	result := p.simulate(a, definition)
	inBefore, inAfter := secret.PlaceholderFields(a.before), secret.PlaceholderFields(a.after)
	if len(inBefore)+len(inAfter) == 0 {
		return result
	}
	before, errBefore := a.before.Fields()
	after, errAfter := a.after.Fields()
	if errBefore != nil || errAfter != nil {
		return outcome{}
	}
	for i, path := range slices.Concat(inBefore, inAfter) {
		own, other, inOther := before, after, inAfter
		if i >= len(inBefore) {
			own, other, inOther = after, before, inBefore
		}
		value := keypath.At(other, path)
		if value == nil || slices.ContainsFunc(inOther, func(p []string) bool { return slices.Equal(p, path) }) {
			value = standIn(path)
			keypath.Replace(other, path, value)
		}
		keypath.Replace(own, path, value)
	}
	filled := *a
	filled.before, errBefore = manifest.New(before)
	filled.after, errAfter = manifest.New(after)
	if errBefore != nil || errAfter != nil {
		return outcome{}
	}
	around := p.simulate(&filled, definition)
	// Another placeholder in a Pod's template is most likely another value.
	around.restarts = around.restarts || result.restarts
	return around
}

// standIn returns the value for a field of which neither version spells one out. Its type isn't known, so it is left out
// unless it must be there: the key of a list's item, or an entry that makes a map differ by its mere presence.
func standIn(path []string) any {
	key, parent := path[len(path)-1], ""
	if len(path) > 1 {
		parent = path[len(path)-2]
	}
	switch {
	case slices.Contains([]string{"data", "binaryData", "stringData", "labels", "matchLabels", "parameters"}, parent):
		return "eHh4"
	case slices.Contains([]string{"name", "mountPath", "devicePath", "topologyKey", "ip"}, key):
		return "x" + parent
	case key == "port" || key == "containerPort":
		index, _ := strconv.Atoi(parent) // A port that is in no list may have any number.
		return 60000 + index
	}
	return nil
}
