package leaks

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// plant is one way in which a secret gets into Sluice's input.
type plant struct {
	name    string
	outcome outcome
	shape   shape
	write   func(*bed)
}

// outcome is what Sluice does with a plant. The test checks it, so that a mistake in a plant can't pass for a secret well kept.
type outcome int

const (
	// inSecret is rendered into a Secret and nowhere else, so its fate decides whether it is published.
	inSecret outcome = iota
	// copied is rendered into a Secret and into another object, and is held.
	copied
	// exposed is rendered, though not into a Secret that could be sealed, and is held.
	exposed
	// malformed is in a Secret with a mistake, and causes an error unless the Secret is omitted.
	malformed
	// broken causes an error, and may never be rendered.
	broken
	// unused is read, and causes no error.
	unused
	// passedOn is in a skipped child's inline values and has no known shape. The parent is published as it is, and only outputs are masked.
	passedOn
)

// shape is what a plant's value may contain. Each allows more than the one before.
type shape int

const (
	word shape = iota
	oneLine
	anyText
)

// The fates of an Application's Secrets. The configuration selects Applications by these words in their names.
const (
	held    = "held"
	omitted = "omitted"
	sealed  = "sealed"
)

// The histories of a plant, between the published commit and the working tree under review.
const (
	committed = "committed"
	changed   = "changed"
	proposed  = "added in a commit"
	untracked = "added and not committed"
	removed   = "removed"
)

// planting is a plant with the random choices of one seed.
type planting struct {
	plant
	// app is part of the name of its Application, and of its files.
	app, fate, history string
	// key is the name of the value. Only a value that reaches a Secret may have a name that says nothing.
	key           string
	saving        saving
	before, after *marker
	// isDecrypted and isInParent are set when the plant is written.
	isDecrypted, isInParent bool
}

func (p *planting) String() string {
	return fmt.Sprintf("%s (%s, key %s, saved %s)", p.app, p.history, p.key, p.saving.name)
}

// isPrivate reports whether the value must also stay out of the cache folder and render's output, and its digests out of git.
// A parent is rendered before its child, so its output has the child's inline values whatever becomes of them.
func (p *planting) isPrivate() bool {
	return p.isDecrypted || p.fate == sealed && !p.isInParent && (p.outcome == inSecret || p.outcome == copied)
}

// saving is how an editor saved a file.
type saving struct{ name, start, lineEnd string }

// marker is one secret value. Its random parts are what the detector looks for.
type marker struct {
	value string
	parts []string
}

const (
	lower        = "abcdefghijklmnopqrstuvwxyz"
	upper        = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	alphanumeric = lower + upper + "0123456789"
)

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func randomText(random *rand.Rand, alphabet string, length int) (text string) {
	for range length {
		text += string(pick(random, []rune(alphabet)...))
	}
	return text
}

func newMarker(random *rand.Rand, s shape) *marker {
	part := func() string {
		// Each class of character is there, as in a generated password.
		return randomText(random, lower, 1) + randomText(random, upper, 1) + randomText(random, "23456789", 1) + randomText(random, alphanumeric, 15)
	}
	const otherScripts = "-пароль-"
	separators := map[shape][]string{
		word:    {""},
		oneLine: {"", " and ", `"'`, `<&>\/+`, otherScripts},
		anyText: {"", " and ", `"'`, `<&>\/+`, otherScripts, "\n", ": #\n\t"},
	}
	parts, separator := []string{part(), part()}, pick(random, separators[s]...)
	if separator == otherScripts {
		parts[1] = ""
		for range 8 {
			parts[1] += string(rune(0x4e00 + random.IntN(0x5000)))
		}
	}
	return &marker{strings.Join(parts, separator), parts}
}

// newPlantings tries every fate for a plant that renders a Secret, and one for each of the others.
func newPlantings(random *rand.Rand, plants []plant) (all []*planting) {
	for _, p := range plants {
		fates, keys := []string{held, omitted, sealed}, []string{"password", "blend"}
		if p.outcome != inSecret && p.outcome != copied {
			fates, keys = []string{pick(random, fates...)}, keys[:1]
		}
		for _, fate := range fates {
			all = append(all, &planting{
				plant: p, app: p.name + "-" + fate, fate: fate, key: pick(random, keys...),
				history: pick(random, committed, changed, changed, proposed, untracked, removed),
				saving:  pick(random, saving{"plainly", "", "\n"}, saving{"plainly", "", "\n"}, saving{"with CRLF", "", "\r\n"}, saving{"with a BOM", "\ufeff", "\n"}),
				before:  newMarker(random, p.shape), after: newMarker(random, p.shape),
			})
		}
	}
	return all
}

// stage is a state of the repository.
type stage int

const (
	published stage = iota
	proposal
	workingTree
	// merged has every plant, also those that the working tree removed.
	merged
)

// at returns nil if the secret is absent at a stage.
func (p *planting) at(s stage) *marker {
	isNew := p.history == changed && s >= workingTree || p.history == proposed && s >= proposal || p.history == untracked && s >= workingTree
	switch {
	case isNew || p.history == removed && s == merged:
		return p.after
	case p.history == proposed || p.history == untracked || p.history == removed && s == workingTree:
		return nil
	}
	return p.before
}
