package update

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/gobwas/glob"
	"github.com/itchyny/gojq"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/manifest"
)

func ignoreRulesFor(object *manifest.Document, sync Sync) []application.IgnoreRule {
	var rules []application.IgnoreRule
	// Empty text means no rules.
	_ = json.Unmarshal([]byte(sync.IgnoreDifferences), &rules)
	return slices.DeleteFunc(rules, func(r application.IgnoreRule) bool {
		return !matches(r.Group, object.Group()) || !matches(r.Kind, object.Kind) ||
			r.Name != "" && r.Name != object.Name || r.Namespace != "" && r.Namespace != cmp.Or(object.Namespace, sync.Namespace)
	})
}

func matches(pattern, text string) bool {
	compiled, err := glob.Compile(pattern)
	return pattern == text || err == nil && compiled.Match(text)
}

// keepsIgnored reports whether Argo CD copies ignored fields from the live object. Otherwise it hides their changes, but sends them.
func (a *apply) keepsIgnored() bool {
	return len(a.ignored) > 0 && slices.Contains(a.options, "RespectIgnoreDifferences=true")
}

// ignoresUnknownFields reports whether the fields that Argo CD keeps depend on who has written to the live object. Kubernetes' own
// controllers are no such doubt, since they own no field that is refused here.
func (a *apply) ignoresUnknownFields() bool {
	return a.keepsIgnored() && slices.ContainsFunc(a.ignored, func(r application.IgnoreRule) bool {
		return slices.ContainsFunc(r.ManagedFieldsManagers, func(manager string) bool { return manager != "kube-controller-manager" })
	})
}

// isSkipped reports whether Argo CD leaves the object out of every sync, because it sees no difference.
func (a *apply) isSkipped() bool {
	if a.before == nil || len(a.ignored) == 0 || a.next.isHook() || !slices.Contains(a.options, "ApplyOutOfSyncOnly=true") {
		return false
	}
	before, errBefore := a.withoutIgnored(a.before.JSON)
	after, errAfter := a.withoutIgnored(a.after.JSON)
	return errBefore == nil && errAfter == nil && jsonpatch.Equal(before, after)
}

// target returns the object that Argo CD sends.
func (a *apply) target(live []byte, m merger) ([]byte, error) {
	if !a.keepsIgnored() {
		return a.after.JSON, nil
	}
	bareLive, errLive := a.withoutIgnored(live)
	bareTarget, errTarget := a.withoutIgnored(a.after.JSON)
	if err := errors.Join(errLive, errTarget); err != nil || bytes.Equal(bareLive, live) {
		return bareTarget, err
	}
	return m.merge(bareLive, live, bareLive, bareTarget)
}

// withoutIgnored skips a path that doesn't fit the object, as Argo CD does.
func (a *apply) withoutIgnored(object []byte) ([]byte, error) {
	for _, rule := range a.ignored {
		for _, pointer := range rule.JSONPointers {
			op := json.RawMessage(`"remove"`)
			path, err := json.Marshal(pointer)
			if err != nil {
				return nil, err
			}
			if rest, err := (jsonpatch.Patch{{"op": &op, "path": (*json.RawMessage)(&path)}}).Apply(object); err == nil {
				object = rest
			}
		}
		for _, expression := range rule.JQPathExpressions {
			query, err := gojq.Parse("del(" + expression + ")")
			if err != nil {
				return nil, err
			}
			if object, err = runDeletion(query, object); err != nil {
				return nil, err
			}
		}
	}
	return object, nil
}

func runDeletion(query *gojq.Query, object []byte) ([]byte, error) {
	var fields any
	if err := json.Unmarshal(object, &fields); err != nil {
		return nil, err
	}
	// An expression can loop for ever. Argo CD has the same limit.
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	result, _ := query.RunWithContext(ctx, fields).Next()
	if rest, ok := result.(map[string]any); ok {
		return json.Marshal(rest)
	}
	return object, ctx.Err()
}
