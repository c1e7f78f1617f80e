package render

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/volatile"
	"github.com/sluice-run/sluice/internal/render/helm"
	"github.com/sluice-run/sluice/internal/render/sops"
	"github.com/sluice-run/sluice/internal/reuse"
	"github.com/sluice-run/sluice/internal/task"
)

// SOPS says what a command does with encrypted files.
type SOPS struct {
	Program *sops.Program
	// Refusal is set if the program may not be run, and says how to allow it.
	Refusal string
	// IsRequired is true if the command's output is manifests. Other commands use placeholders for a file that can't be decrypted.
	IsRequired bool
	// IsExporting is true for the command that has --show-secrets.
	IsExporting bool
}

// encryptedFiles is a job's state for the encrypted files that its sources read.
type encryptedFiles struct {
	// files are those of the current render, in order. byKey has the same.
	files []*sops.File
	byKey map[encryptedKey]*sops.File
	// unread has a warning for each file that has placeholders.
	unread []finding.Finding
	// replacements are set for a render that is only compared with the real one. isStamped is true if they leave no secret.
	replacements sops.Replacements
	isStamped    bool
}

type encryptedKey struct {
	name, id string
	use      fileUse
}

// fileUse is what a source takes an encrypted file for.
type fileUse int

const (
	asText fileUse = iota
	asValues
	asManifests
)

// open decrypts a file, or returns nil if it is not encrypted. id identifies data. Never call it inside Run.Do.
func (j *job) open(ctx context.Context, name, id string, data []byte, use fileUse) (*sops.File, error) {
	state, key := &j.encrypted, encryptedKey{name, id, use}
	if file := state.byKey[key]; file != nil {
		return file, nil
	}
	file := j.deps.SOPS.Program.Parse(name, id, data)
	if file == nil {
		return nil, nil
	}
	decrypted, err := j.decrypt(ctx, file)
	f, _ := errors.AsType[finding.Finding](err)
	switch {
	case err == nil:
		file = decrypted
	case f.Rule != sops.RuleUnread || j.deps.SOPS.IsRequired:
		return nil, err
	default:
		state.unread = append(state.unread, sops.Unchecked(f))
	}
	switch use {
	case asValues:
		file = file.AsValues()
	case asManifests:
		file = file.AsManifests()
	}
	for _, v := range file.Values {
		if file.IsDecrypted() && v.IsSecret() {
			j.deps.PostRender.Seen.AddEntry("", strings.Join(v.Key, "."), v.Text)
		}
	}
	if state.byKey == nil {
		state.byKey = map[encryptedKey]*sops.File{}
	}
	state.files, state.byKey[key] = append(state.files, file), file
	return file, nil
}

func (j *job) decrypt(ctx context.Context, file *sops.File) (*sops.File, error) {
	if refusal := j.deps.SOPS.Refusal; refusal != "" {
		return nil, sops.Unread("programs may not be run").At(file.Name, 0).Fix("%s", refusal)
	}
	return doIO(ctx, j, func(ctx context.Context, _ int) (*sops.File, error) { return j.deps.SOPS.Program.Decrypt(ctx, file) })
}

func (e *encryptedFiles) values() (values []*sops.Value) {
	for _, file := range e.files {
		values = append(values, file.Values...)
	}
	return values
}

// hasSecrets reports whether the current render is given decrypted text.
func (e *encryptedFiles) hasSecrets() bool {
	return !e.isStamped && slices.ContainsFunc(e.files, (*sops.File).IsDecrypted)
}

// renderWith renders the Application with some values replaced.
func (j *job) renderWith(ctx context.Context, replacements sops.Replacements, isStamped bool) (helm.Result, bool) {
	j.encrypted.replacements, j.encrypted.isStamped = replacements, isStamped
	if replacements == nil {
		j.encrypted.replacements = sops.Replacements{}
	}
	defer func() { j.encrypted.replacements, j.encrypted.isStamped = nil, false }()
	rendered, inputs := j.renderAll(ctx)
	return rendered, inputs != nil
}

// explainFailure returns the findings of a render that failed. If its errors are hidden, it renders without the decrypted values,
// and shows those that occur again. If placeholders may have caused them, they are only warnings.
func (j *job) explainFailure(ctx context.Context, failed helm.Result) []finding.Finding {
	findings := failed.Findings
	if j.encrypted.hasSecrets() {
		stamped, _ := j.renderWith(ctx, sops.Stamps(j.encrypted.values()), true)
		for i, f := range findings {
			if at := slices.IndexFunc(stamped.Findings, func(s finding.Finding) bool { return s.Rule == f.Rule && s.Position() == f.Position() }); at >= 0 && strings.Contains(f.Message, "error is hidden") {
				findings[i] = stamped.Findings[at]
			}
		}
	}
	for i, f := range findings {
		if failed.Inconclusive && f.Severity == finding.Error {
			findings[i] = finding.Warningf(sops.RuleUnread, "the Application is not checked, because it doesn't render with placeholders for its encrypted values: %s", f.Message).
				At(f.File, f.Line).Fix("If the placeholders aren't the cause, correct this. A check with the key shows whether they are.")
		}
	}
	return slices.Concat(j.encrypted.unread, findings)
}

// traceDecrypted returns what encrypted files contributed to a render, with the findings about that. It fails if a decrypted value would
// be published in clear. It removes all that depends on such a value from the line digests of rendered.Unstable.
func (j *job) traceDecrypted(ctx context.Context, rendered helm.Result) (_ *task.Decryption, findings, failures []finding.Finding) {
	state := &j.encrypted
	if len(state.files) == 0 {
		return nil, nil, nil
	}
	if j.deps.ShowSecrets || j.deps.IsArgoCDPlugin {
		return &task.Decryption{IsUntraced: true}, nil, nil
	}
	flow := j.deps.PostRender.Trace(j.request.App, state.values(), forTrace(rendered), func(r sops.Replacements) (sops.Rendered, bool) {
		other, isRendered := j.renderWith(ctx, r, false)
		return forTrace(other), isRendered
	})
	switch {
	case ctx.Err() != nil:
		return nil, nil, []finding.Finding{finding.From(context.Cause(ctx), ruleFailed)}
	case len(flow.Refused) > 0:
		for i, f := range flow.Refused {
			if j.deps.SOPS.IsExporting {
				flow.Refused[i] = f.Fix("Pass --show-secrets to print decrypted values. For the branch: %s", f.Remedy)
			}
		}
		return nil, nil, slices.Concat(state.unread, flow.Refused)
	case !flow.IsUsed && len(state.unread) == 0:
		// A layer's secrets are for a few of the charts that read it. The others needn't give up the cache.
		return nil, nil, nil
	case len(flow.Random) > 0:
		j.stampLineDigests(ctx, rendered.Unstable, flow.Random)
	}
	decryption := &task.Decryption{Checksums: flow.Checksums, Entries: flow.Entries}
	for _, warning := range state.unread {
		decryption.Unread, decryption.Placeholders = append(decryption.Unread, warning.File), flow.Places
	}
	return decryption, slices.Concat(state.unread, flow.Waived), nil
}

func forTrace(rendered helm.Result) sops.Rendered {
	traced := sops.Rendered{Objects: rendered.Objects}
	for _, u := range rendered.Unstable {
		if !u.Sorted {
			traced.Random = append(traced.Random, u.Field)
		}
	}
	return traced
}

// stampLineDigests gives some fields line digests that are made from the ciphertext, because they are stored on the branch.
func (j *job) stampLineDigests(ctx context.Context, unstable []helm.Unstable, fields []volatile.Field) {
	values := j.encrypted.values()
	stamped, _ := j.renderWith(ctx, sops.Stamps(values), true)
	var stamps []string
	for _, v := range values {
		stamps = append(stamps, v.Stamp())
	}
	for i, u := range unstable {
		if !slices.ContainsFunc(fields, func(f volatile.Field) bool { return sops.SameField(f, u.Field) }) {
			continue
		}
		unstable[i].Field.PrivateLineDigests, unstable[i].Field.LineDigests = u.Field.LineDigests, reuse.Digest(stamps)[:8]
		if at := slices.IndexFunc(stamped.Unstable, func(s helm.Unstable) bool { return sops.SameField(s.Field, u.Field) }); at >= 0 {
			unstable[i].Field.LineDigests = stamped.Unstable[at].Field.LineDigests
		}
	}
}
