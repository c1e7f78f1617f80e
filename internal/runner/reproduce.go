package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sluice-run/sluice/hcl"
	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/base/words"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/remote/repository"
	"github.com/sluice-run/sluice/internal/report"
	"github.com/sluice-run/sluice/internal/report/record"
	"github.com/sluice-run/sluice/internal/task"
)

// ReproduceOptions are the flags of `sluice reproduce`.
type ReproduceOptions struct {
	// OnWorkingTree uses the working tree instead of the recorded source.
	OnWorkingTree bool
	// HasRuntime is true if the user set --runtime. Otherwise a record that names images runs in containers.
	HasRuntime bool
}

// replay makes a session repeat a recorded run.
type replay struct {
	*record.Record
	ReproduceOptions
	// rerun is the record of the last session that wrote its reports.
	rerun *record.Record
	// localCopies are the files that the record leaves out, and that were read from the working tree.
	localCopies []string
}

// Reproduce repeats the run that a record file describes, and prints how the two outcomes compare.
func Reproduce(ctx context.Context, o Options, flags ReproduceOptions, file string) (err error) {
	r := &replay{ReproduceOptions: flags}
	if r.Record, err = record.Read(o.path(file)); err != nil {
		return err
	}
	if !r.OnWorkingTree && r.Source.Commit == "" && len(r.Config) == 0 {
		return errors.New("the record has no files, because the recorded run had no commit or didn't start; try --working-tree")
	}
	if len(r.Images) > 0 && !r.HasRuntime {
		o.Runtime = "container"
	}
	if o.credentials = new(credentialsByPath); r.Pipeline != "" {
		o.Pipeline = &r.Pipeline
	}
	if err = r.run(ctx, o); r.rerun != nil && (err == nil || IsReported(err)) && ctx.Err() == nil {
		out := o.Console.Stdout
		if o.Reports.UsesStdout() {
			out = o.Console.Stderr
		}
		r.printComparison(out)
	}
	return err
}

// run starts with only what failed. It widens the selection until the outcome is the recorded one, or nothing wider is left.
func (r *replay) run(ctx context.Context, o Options) error {
	m := checkMode()
	// A result from this machine's cache would prove nothing.
	m.checking, m.replay, m.noResultCache = r.Command != "render", r, true
	// A record can carry any change, and its reader has not seen that change.
	m.runsAnyTool = false
	selections := r.Selections()
	for i, last := 0, len(selections)-1; ; i++ {
		o.Filter = application.Filter{Clusters: selections[i].Clusters, Names: selections[i].Applications}
		if shard := selections[i].Shard; shard != "" {
			if err := o.Filter.Shard.Set(shard); err != nil {
				return err
			}
		}
		widen := false
		err := withSession(ctx, o, m, func(s *session) error {
			graph := s.graph.Without(task.Publication)
			switch r.Command {
			case "render":
				graph = s.renderOnly()
			case "diff":
				s.continuePastSecretsAndRandomFields()
			}
			result, err := s.execute(ctx, graph)
			if err != nil {
				return err
			}
			if r.Outcome.Baseline != "" {
				s.collector.MarkExisting(r.Outcome.Baseline, r.Outcome.IsExisting)
				result = s.collector.Report()
			}
			// The fix in the working tree may have removed or renamed the cluster that failed.
			if r.OnWorkingTree && i == last && matchedNothing(result) {
				selections = append(selections, r.Selection)
			}
			if widen = i+1 < len(selections) && ctx.Err() == nil && !r.Compare(s.newRecord(result)).IsSame(); widen {
				return nil
			}
			return s.reportOutcome(ctx, result)
		})
		if !widen {
			return err
		}
	}
}

// readTree returns the source to run on. It also makes every revision resolve to its recorded commit.
func (r *replay) readTree(ctx context.Context, s *session) (tree *source.Tree, err error) {
	if s.checkout == nil && (r.OnWorkingTree || r.Source.Commit != "") {
		return nil, errors.New("reproduce needs a clone of the repository that the record is from")
	}
	s.commits.Forced = map[source.Revision]string{}
	for _, pin := range r.Pins {
		if s.commits.Forced[source.Revision{URL: pin.URL, Name: pin.Revision}] = pin.Commit; pin.URL != "" {
			s.repositories.Force([]repository.Resolution{{URL: pin.URL, Revision: pin.Revision, Commit: pin.Commit}})
		}
	}
	if r.OnWorkingTree {
		return s.checkout.WorkingTree(ctx)
	}
	tree, r.localCopies, err = r.Source.Tree(ctx, s.checkout)
	return tree, err
}

// readConfig returns the configuration files that the record lists.
func (r *replay) readConfig(tree *source.Tree) (files []hcl.File, err error) {
	for _, file := range r.Config {
		content, err := tree.Reader().ReadFile(path.Clean(filepath.ToSlash(file.Name)))
		switch {
		case file.InSource && err != nil:
			return nil, err
		case file.InSource || err == nil && (r.OnWorkingTree || slices.Contains(r.localCopies, content.Path)):
			files = append(files, hcl.File{Name: file.Name, Text: content.Data})
		case file.Text == "":
			return nil, fmt.Errorf("the record leaves out %s, which may contain secrets; pass a copy of it with -f", file.Name)
		default:
			files = append(files, hcl.File{Name: file.Name, Text: []byte(file.Text)})
		}
	}
	return files, nil
}

// restoreVariables sets variables to their recorded values, which --var overrides.
// This machine's environment supplies only the values that were left out of the record.
func (r *replay) restoreVariables(input *hcl.Input) {
	input.Getenv = func(key string) (string, bool) {
		name := strings.TrimPrefix(key, hcl.EnvironmentPrefix)
		if value, isSet := os.LookupEnv(key); isSet && slices.Contains(r.Withheld, name) {
			return value, true
		}
		value, isRecorded := r.Variables[name]
		return value, isRecorded
	}
	for name, value := range r.Discovered {
		input.Discover[name] = func() string { return value }
	}
}

// verdict says in one sentence how the rerun compares with the record.
func (r *replay) verdict(c record.Comparison) string {
	switch {
	case r.OnWorkingTree && r.rerun.Outcome.Failed:
		return "Not fixed: the working tree fails too."
	case r.OnWorkingTree && len(c.FromPublish) > 0:
		return "The working tree passes, but some of the recorded errors can't be tested by a rerun."
	case r.OnWorkingTree && len(c.Gone) > 0:
		return "Fixed: the working tree has none of the recorded errors."
	case r.OnWorkingTree:
		return "The working tree passes."
	case c.IsSame() && len(c.Repeated) > 0:
		return fmt.Sprintf("The same result: %s, as recorded.", words.Count(len(c.Repeated), "error"))
	case c.IsSame() && r.Outcome.Failed:
		return "Not reproduced: the rerun passes. The recorded run was interrupted, or failed while planning or publishing, which is never rerun."
	case c.IsSame():
		return "The same result: no errors, as recorded."
	case c.InputsDiffer:
		return "A different result: neither run fails, but they rendered from different inputs."
	}
	return "A different result."
}

func (r *replay) printComparison(out io.Writer) {
	c := r.Compare(r.rerun)
	fmt.Fprintln(out, r.verdict(c))
	list := func(label string, findings []record.Finding) {
		for _, f := range findings {
			fmt.Fprintf(out, "  %s %s\n", label, report.Printable(f.String()))
		}
	}
	if !c.IsSame() {
		list("still:", c.Repeated)
	}
	list("gone: ", c.Gone)
	list("new:  ", c.New)
	list("gone, or hidden by a new error:", c.MaybeHidden)
	list("only when publishing:", c.FromPublish)
	if len(c.FromPublish) > 0 {
		fmt.Fprintln(out, `A rerun doesn't read the rendered branch. "sluice check" compares with the branch as it is now.`)
	}
	changes := r.InputChanges(r.rerun)
	if !r.OnWorkingTree {
		changes = append(changes, r.Source.LeftOutNotes(r.localCopies)...)
	}
	for _, change := range changes {
		fmt.Fprintln(out, report.Printable(change))
	}
}

// newRecord returns the run record, without the source files and the configuration.
func (s *session) newRecord(result *report.Report) *record.Record {
	r := &record.Record{
		Sluice: BuildID(), Started: s.started.UTC().Truncate(time.Second), Command: strings.TrimPrefix(s.Command, "sluice "), Runtime: s.Runtime,
		Selection: record.Selection{Clusters: s.Filter.Clusters, Applications: s.Filter.Names},
		Outcome:   record.OutcomeOf(result), Images: map[string]string{}, Pins: s.resolvedRevisions(),
	}
	if s.graph != nil {
		r.Pipeline = s.graph.Name
	}
	if !s.Filter.Shard.IsWhole() {
		r.Selection.Shard = s.Filter.Shard.String()
	}
	for _, t := range result.Tasks {
		if t.Image != "" {
			r.Images[t.Name] = t.Image
		}
	}
	if s.config != nil {
		variables := s.config.Overrides()
		r.SetVariables(variables.Values, variables.Sensitive, s.secrets)
		r.Discovered = map[string]string{"repo_url": redact.URLs(s.config.Var("repo_url")), "source_branch": s.config.Var("source_branch")}
		for _, d := range s.charts.Downloads() {
			r.Charts = append(r.Charts, record.Chart{Repository: redact.URLs(d.Repository), Name: d.Name, Version: d.Version, Digest: d.Digest})
		}
	}
	return r
}

// resolvedRevisions returns the commit of every branch and tag that the run read.
func (s *session) resolvedRevisions() (pins []record.Pin) {
	resolved := map[source.Revision]string{}
	if s.repositories != nil {
		for _, r := range s.repositories.Resolutions() {
			resolved[source.Revision{URL: r.URL, Name: r.Revision}] = r.Commit
		}
	}
	maps.Copy(resolved, s.commits.Resolved())
	for revision, commit := range resolved {
		pins = append(pins, record.Pin{URL: revision.URL, Revision: revision.Name, Commit: commit})
	}
	slices.SortFunc(pins, func(a, b record.Pin) int {
		return cmp.Or(cmp.Compare(a.URL, b.URL), cmp.Compare(a.Revision, b.Revision))
	})
	return pins
}

func (s *session) encodeRecord(ctx context.Context, result *report.Report) ([]byte, error) {
	r := s.newRecord(result)
	if s.tree == nil {
		return r.Encode()
	}
	// Write the record even if the run was interrupted.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	branch := r.Discovered["source_branch"]
	if branch == "" && s.checkout != nil {
		branch = s.checkout.DefaultBranch(ctx)
	}
	var err error
	if r.Source, err = record.Capture(ctx, s.checkout, s.tree, branch, s.secrets); err != nil {
		s.Console.Info("The run record names the commit, but its files could not be included: %v", err)
	}
	// The record lists the configuration files only if `reproduce` can't find them in the source by itself.
	if inTree, _ := configInTree(s.tree.Reader()); len(s.Files) > 0 || len(inTree) == 0 || slices.Contains(r.Source.Untracked, inTree[0].Name) {
		for _, file := range s.configFiles {
			r.Config = append(r.Config, s.recordConfigFile(file, slices.Concat(r.Source.Untracked, r.Source.LeftOut)))
		}
	}
	if names := r.FilesLeftOut(); len(names) > 0 {
		const maxNames = 10
		s.Console.Print("The run record leaves out files that hold a secret: %s.", report.Printable(words.ShortList(names, maxNames)))
	}
	return r.Encode()
}

// recordConfigFile includes the file's text, unless the source has it or it may contain a secret.
func (s *session) recordConfigFile(file hcl.File, leftOut []string) record.ConfigFile {
	name, text := filepath.ToSlash(filepath.Clean(file.Name)), string(file.Text)
	if content, err := s.tree.Reader().ReadFile(name); err == nil && string(content.Data) == text && !slices.Contains(leftOut, name) {
		return record.ConfigFile{Name: file.Name, InSource: true}
	}
	if record.MayHoldSecret(text) || record.HasSecret("sluice.hcl", file.Text, s.secrets) {
		return record.ConfigFile{Name: file.Name}
	}
	return record.ConfigFile{Name: file.Name, Text: cmp.Or(text, "\n")}
}
