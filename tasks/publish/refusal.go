package publish

import (
	"errors"
	"fmt"
	"strings"

	"github.com/sluice-run/sluice/internal/base/words"
	"github.com/sluice-run/sluice/internal/branch"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/remote/git"
)

const ruleBlocked = "publish-blocked"

// refusal is the error of a push that failed although no other push came first.
type refusal struct {
	ref   string
	cause error
	// clash is a branch on origin whose name rules out ref.
	clash string
	// pushed are the branches that had already moved. isPending is true if the state still lists the refused commit.
	pushed    []string
	isPending bool
}

func (r *refusal) Error() string {
	if errors.Is(r.cause, git.ErrPrePushHook) {
		return r.quote()
	}
	if r.clash != "" {
		return fmt.Sprintf("origin has a branch %s, so git can't create the branch %s", r.clash, strings.TrimPrefix(r.ref, heads))
	}
	return fmt.Sprintf("origin refused the push to %s: %s", strings.TrimPrefix(r.ref, heads), r.quote())
}

// quote returns git's error. Of one that is about secrets it returns only the places, since it may show the secrets too.
func (r *refusal) quote() string {
	var places []string
	for _, file := range git.BlockedFiles(r.cause.Error()) {
		places = append(places, file.Path+":"+file.Line)
	}
	if len(places) == 0 {
		return r.cause.Error()
	}
	if errors.Is(r.cause, git.ErrPrePushHook) {
		return fmt.Sprintf("%v because of %s", git.ErrPrePushHook, words.ShortList(places, 5))
	}
	return "it objects to " + words.ShortList(places, 5)
}

// explain returns the finding for a refusal that ends the run.
func (a *attempt) explain(r *refusal) finding.Finding {
	message, state := r.Error(), a.stateRef()[len(heads):]
	if len(r.pushed) > 0 {
		message += "; before that, it took the push to " + words.ShortList(r.pushed, 10)
	}
	if r.isPending {
		message += "; the commit could not be withdrawn from the state, so the next run tries to push it"
	}
	f := finding.Errorf(ruleRefused, "%s", message)
	if errors.Is(r.cause, git.ErrPrePushHook) {
		return f.Fix("Make the hook accept the branch and %s, or publish from a clone that has no such hook.", state)
	}
	if r.clash != "" {
		return f.Fix("Rename or delete %s on origin.", r.clash)
	}
	return f.Fix("Check that these credentials may create and push to the branch and %s, and that no protection rule or hook forbids it.", state)
}

// block marks the Applications whose new files a refusal names, so that the next plan holds them. It reports whether the
// next attempt will therefore push anything else.
func (a *attempt) block(r *refusal) (changes bool) {
	if a.refs == nil || errors.Is(r.cause, git.ErrPrePushHook) {
		return false
	}
	// A host names a blob once, under either of its paths, although several Applications may have it.
	blobs, named, inCache := map[string]git.BlockedFile{}, map[string]git.BlockedFile{}, false
	for _, file := range git.BlockedFiles(r.cause.Error()) {
		named[file.Path], inCache = file, inCache || strings.HasPrefix(file.Path, stateCachePrefix)
	}
	var added []branch.FilePath
	for _, at := range a.plan.Files.Written.Paths() {
		id := a.plan.Files.Written[at]
		if a.recordedFiles[at] == id && a.plan.Files.Edits[at] == "" {
			continue
		}
		added = append(added, at)
		if file, isNamed := named[branch.WrittenPath(at)]; isNamed {
			blobs[id] = file
		} else if file, isNamed := named[at.Path]; isNamed {
			blobs[id] = file
		}
	}
	if a.blocked == nil && (inCache || len(blobs) > 0) {
		a.blocked, changes = map[application.ID][]finding.Finding{}, true
	}
	for _, at := range added {
		file, isBlocked := blobs[a.plan.Files.Written[at]]
		if id, belongs := branch.ApplicationOf(at.Path); isBlocked && belongs && a.blocked[id] == nil {
			remedy := "Take the secret out of the source, or allow it on the git host."
			if file.AllowURL != "" {
				remedy = "Take the secret out of the source, or allow it at " + file.AllowURL
			}
			f := finding.Errorf(ruleBlocked, "origin's push protection refuses the Application's new files").About(at.Path+":"+file.Line).Fix("%s", remedy)
			a.blocked[id], changes = []finding.Finding{f}, true
		}
	}
	if inCache && len(a.blocked) == 0 {
		a.note(finding.Warningf(ruleBlocked, "origin's push protection refuses the cache records, so this run leaves them out").
			Fix("Take the secret out of the source, or allow it on the git host. Until then, runs reuse less."))
	}
	return changes
}
