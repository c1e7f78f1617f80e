// Package randomsync makes random edits to a repository, has Sluice publish and Argo CD sync each result, and checks what was
// created and deleted. Its own test uses a model of Argo CD, and package argocdtest uses a real one.
package randomsync

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/model/change"
	"github.com/sluice-run/sluice/internal/report"
)

// pipeline turns off the built-in API versions, which only charts need, because loading them takes much of a run in memory.
const pipeline = `pipeline "hydrate" {
  task "fetch" "source" {}
  task "argocd" "argocd" {
    source               = task.source
    paths                = [".", "root.yaml", "standalone"]
    builtin_api_versions = false
  }
  task "render" "manifests" { applications = [task.argocd] }
  task "validate" "schemas" { manifests = task.manifests }
  task "publish" "branch" {
    manifests = task.manifests
    require   = [task.schemas]
  }
}
`

// Sluice publishes a repository.
type Sluice interface {
	// Run commits exactly these files and publishes them. It returns the report, and the files of the branch.
	Run(source Files, allowRemoval bool) (*report.Report, Files)
}

// ArgoCD is a real Argo CD that syncs the branch.
type ArgoCD interface {
	// Await returns the cluster once Argo CD has synced the branch, which is its latest commit.
	Await(Branch) Cluster
	// Abandon makes sure that Argo CD no longer manages the objects. It deletes nothing else.
	Abandon([]Key)
}

// Trial is one history of a repository.
type Trial struct {
	Seed uint64
	// Rounds is how many commits of edits follow the first commit.
	Rounds int
	// URL is the repository's.
	URL    string
	Sluice Sluice
	// ArgoCD is nil if the model takes its place.
	ArgoCD ArgoCD
}

// Tally counts what happened in trials.
type Tally struct {
	Edits, Runs, Broken, Held, Allowed, Pasted, Created, Deleted, Protected int
}

func (t Tally) String() string {
	return fmt.Sprintf("%d edits and %d runs: %d with broken files, %d that lacked consent, %d with --allow-removal, %d with pasted blocks; "+
		"%d objects created and %d deleted, of which %d were protected", t.Edits, t.Runs, t.Broken, t.Held, t.Allowed, t.Pasted, t.Created, t.Deleted, t.Protected)
}

// history is a Trial in progress.
type history struct {
	Trial
	*editor
	tally *Tally
	// order chooses the order of the model's syncs. It is separate, so that a seed makes the same edits with any Argo CD.
	order *rand.Rand
	// standing are removal blocks that were published earlier, and that nobody has deleted.
	standing []string
	branch   Branch
	cluster  Cluster
	log      []string
}

// Run adds to tally, and stops at the first run that goes wrong.
func (t Trial) Run(tally *Tally) error {
	h := &history{Trial: t, editor: newEditor(rand.New(rand.NewPCG(t.Seed, 0)), t.URL), order: rand.New(rand.NewPCG(t.Seed, 1)), tally: tally}
	_, err := h.publish(consent{})
	for i := 0; i < t.Rounds && err == nil; i++ {
		err = h.round()
	}
	if err != nil {
		return fmt.Errorf("seed %d: %w\nthe history:\n  %s", t.Seed, err, strings.Join(h.log, "\n  "))
	}
	return nil
}

// round commits several edits. If they are held, their author consents, reverts them, or leaves them for the next round.
func (h *history) round() error {
	before := h.clone()
	for range 3 + h.random.IntN(5) {
		h.log = append(h.log, h.edit())
		h.tally.Edits++
	}
	response := pick(h.random, "allow at once", "allow", "paste", "paste", "paste", "revert", "leave", "leave")
	result, err := h.publish(consent{all: response == "allow at once"})
	if err != nil || !result.Failed() {
		return err
	}
	switch blocks := removalBlocks(result); {
	case response == "revert":
		h.intent, h.log = before, append(h.log, "revert")
		_, err = h.publish(consent{})
	case response == "allow" && lacksConsent(result):
		_, err = h.publish(consent{all: true})
	case response == "paste" && lacksConsent(result):
		// A block whose removal is still held is deleted again. One that has been used stays, and must consent to nothing more.
		if result, err = h.publish(consent{blocks: blocks}); err == nil && !result.Failed() {
			h.standing = append(h.standing, blocks...)
		}
	}
	return err
}

func lacksConsent(r *report.Report) bool {
	return slices.ContainsFunc(r.Findings, func(f report.Finding) bool { return f.Rule == "publish-removal" })
}

func removalBlocks(r *report.Report) (blocks []string) {
	pattern := regexp.MustCompile(`(?s)removal \{.*?\}`)
	for _, f := range r.Findings {
		blocks = append(blocks, pattern.FindAllString(f.Remedy, -1)...)
	}
	return blocks
}

// publish runs Sluice, syncs the branch and checks the outcome.
func (h *history) publish(given consent) (*report.Report, error) {
	files := h.files(h.URL)
	files["sluice.hcl"] = pipeline + strings.Join(slices.Concat(h.standing, given.blocks), "\n") + "\n"
	h.log = append(h.log, "RUN "+given.String())
	result, published := h.Sluice.Run(files, given.all)

	r := run{source: h.intent, consent: given, report: result, from: h.branch, before: h.cluster}
	err := h.sync(&r, published)
	if err == nil {
		err = r.check()
	}
	if err != nil {
		return nil, fmt.Errorf("%w\n%s", err, r)
	}
	r.count(h.tally)
	h.branch, h.cluster = r.to, r.after
	h.abandonOrphans()
	return result, nil
}

// sync fills in the new branch, and what Argo CD makes of it.
func (h *history) sync(r *run, published Files) (err error) {
	if r.to, err = h.branch.next(published); err != nil {
		return err
	}
	r.resync = func() (Cluster, error) { return r.before.sync(r.from, r.to, h.order) }
	if h.ArgoCD == nil {
		r.after, err = r.resync()
		return err
	}
	r.after = h.ArgoCD.Await(r.to)
	return r.checkModel()
}

// abandonOrphans tidies away what is in the cluster but no longer on the branch, which is all that a plan knows.
func (h *history) abandonOrphans() {
	orphans := slices.DeleteFunc(sortedKeys(h.cluster), h.branch.Has)
	maps.DeleteFunc(h.cluster, func(key Key, _ Object) bool { return !h.branch.Has(key) })
	if h.ArgoCD != nil && len(orphans) > 0 {
		h.ArgoCD.Abandon(orphans)
	}
}

// String describes a run that went wrong.
func (r run) String() string {
	var out strings.Builder
	fmt.Fprintf(&out, "the branch before:\n%sthe branch after:\n%sthe plan:\n", r.from, r.to)
	for _, c := range r.report.Changes {
		fmt.Fprintf(&out, "  %s %s, by %s\n", c.Action, keyOf(c), c.Application)
	}
	out.WriteString("the findings:")
	for _, f := range r.report.Findings {
		if f.Rule != "schema-missing" {
			fmt.Fprintf(&out, "\n  %s[%s] %s %v %v %s", f.Severity, f.Rule, f.Message, f.Applications, f.Objects, f.File)
		}
	}
	return out.String()
}

func keyOf(c change.Change) Key { return Key{c.Kind, c.Namespace, c.Name} }

// problems collects failed assertions.
type problems []error

func (p *problems) add(format string, args ...any) { *p = append(*p, fmt.Errorf(format, args...)) }

func (p problems) join() error { return errors.Join(p...) }
