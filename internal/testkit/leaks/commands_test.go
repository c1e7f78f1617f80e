package leaks

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/creack/pty"
	"sigs.k8s.io/yaml"
)

// call is one run of Sluice.
type call struct {
	args string
	env  []string
	// dir is the clone by default.
	dir string
	// isCold gives it an empty cache folder. The others share one.
	isCold, inTerminal bool
	// stdout is who may read that. shows is the control that it must have, if any.
	stdout audience
	shows  *planting
	// mayStop is set if it need not get as far as the controls.
	mayStop bool
}

// result has a call's outputs by name.
type result struct {
	folder  string
	outputs map[string]string
	status  int
}

// sluice runs a command with every output that it has, and searches them all.
func (t *trial) sluice(c call) result {
	t.commands++
	args := strings.Fields(c.args)
	r := result{folder: filepath.Join(t.dir, "outputs", fmt.Sprintf("%03d-%s", t.commands, args[0])), outputs: map[string]string{}}
	check(t.T, os.MkdirAll(r.folder, 0o755))
	var files []string
	hasReports := slices.Contains([]string{"run", "check", "diff", "render", "reproduce"}, args[0])
	if hasReports {
		files = []string{"report", "sarif", "junit", "html", "record"}
		for _, name := range files {
			args = append(args, "--"+name, filepath.Join(r.folder, name))
		}
	}
	cache := "shared"
	if c.isCold {
		cache = filepath.Base(r.folder)
	}
	cmd := t.command(cmp.Or(c.dir, t.clone), t.programs.sluice, args...)
	cmd.Env = append(cmd.Env, "SLUICE_CACHE_DIR="+filepath.Join(t.dir, "machine", "cache", cache))
	for name, value := range t.inputs.env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	if hasReports && !c.inTerminal {
		cmd.Args, files = append(cmd.Args, "--github-annotations"), append(files, "summary")
		cmd.Env = append(cmd.Env, "CI=true", "GITHUB_ACTIONS=true", "GITHUB_STEP_SUMMARY="+filepath.Join(r.folder, "summary"))
	}
	cmd.Env = append(cmd.Env, c.env...)
	r.outputs["stdout"], r.outputs["stderr"] = t.capture(cmd, c.inTerminal)
	r.outputs["traces"], r.status = string(t.takeTraces()), cmd.ProcessState.ExitCode()
	for name, text := range r.outputs {
		t.write(filepath.Join(r.folder, name), text)
	}
	for _, name := range files {
		content, _ := os.ReadFile(filepath.Join(r.folder, name)) // If there should be one, its control is missed.
		r.outputs[name] = string(content)
	}

	place := fmt.Sprintf("command %d, sluice %s: ", t.commands, strings.ReplaceAll(c.args, t.dir, ""))
	t.Logf("%s%s, %s of CPU", place, cmd.ProcessState, cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime())
	if r.status < 0 || r.status > 1 && !c.mayStop || strings.Contains(r.outputs["stderr"], "\ngoroutine ") {
		t.Fatalf("%s%s\n%s", place, cmd.ProcessState, r.outputs["stderr"])
	}
	for _, name := range slices.Sorted(maps.Keys(r.outputs)) {
		switch text := r.outputs[name]; {
		case name != "stdout":
			t.search(place+name, text, anyone)
		case c.shows != nil:
			t.expect(place+name, text, c.shows)
			fallthrough
		default:
			t.search(place+name, text, c.stdout)
		}
	}
	// The harmless error is in every report of a command that checks.
	if hasReports && args[0] != "render" && !c.mayStop && !c.inTerminal {
		for _, name := range append(files, "stderr", "traces") {
			// diff only counts an error there if the baseline has it too.
			if args[0] != "diff" || name != "stderr" && name != "summary" {
				t.expect(place+name, r.outputs[name], controlName)
			}
		}
	}
	return r
}

// capture returns all of a terminal's text as stdout.
func (t *trial) capture(cmd *exec.Cmd, inTerminal bool) (string, string) {
	var stdout, stderr bytes.Buffer
	if inTerminal {
		cmd.Env = append(cmd.Env, "TERM=xterm")
		terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 50, Cols: 200})
		check(t.T, err)
		_, _ = io.Copy(&stdout, terminal) // On Linux, the end is an error.
		check(t.T, terminal.Close())
	} else {
		cmd.Stdout, cmd.Stderr = &stdout, &stderr
		check(t.T, cmd.Start())
	}
	if err := cmd.Wait(); !errors.As(err, new(*exec.ExitError)) {
		check(t.T, err)
	}
	return stdout.String(), stderr.String()
}

// runEverything publishes a commit, reviews a change to it, and publishes that.
func (t *trial) runEverything() {
	t.moveTo(published)
	t.commit()
	t.git(t.clone, "push", "--quiet", "origin", "main")
	t.expectRendered()
	t.expectOutcomes(t.sluice(call{args: "run --push -v", isCold: true}))

	t.git(t.clone, "switch", "--quiet", "--create", "proposal")
	t.moveTo(proposal)
	t.commit()
	t.moveTo(workingTree)
	t.review()
	t.inspect()
	// Once the working tree is committed, a copy that Sluice made of it would pass for the source.
	t.searchGit(t.clone)

	t.moveTo(merged)
	t.commit()
	t.git(t.clone, "switch", "--quiet", "--force-create", "main")
	t.git(t.clone, "push", "--quiet", "origin", "main")
	t.expectRendered()
	t.sluice(call{args: "run --dry-run -v --log-format json"})
	t.expectOutcomes(t.sluice(call{args: "run --push --allow-removal"}))
	t.expectSealed()
	// A new CI machine has only the branch to reuse. This one lacks the sealing key too.
	fresh := filepath.Join(t.dir, "fresh")
	t.git(t.dir, "clone", "--quiet", "--no-local", t.origin, fresh)
	t.sluice(call{args: "run --push -v", dir: fresh, isCold: true, env: []string{"SLUICE_SEALING_KEY="}})

	for _, dir := range []string{t.clone, fresh, t.origin} {
		t.searchGit(dir)
	}
	t.expect("the cache folder", t.searchFolder("the file", filepath.Join(t.dir, "machine"), owner), controlValue)
}

// review runs the commands that check the working tree.
func (t *trial) review() {
	first := t.sluice(call{args: "check -v"})
	t.expect("the record's files", first.outputs["record"], controlValue)
	t.sluice(call{args: "check --log-format json"})
	t.sluice(call{args: "check", inTerminal: true, shows: controlName})
	t.sluice(call{args: "check -v", env: []string{"SOPS_AGE_KEY=", "SLUICE_SEALING_KEY="}})
	// Each format and each base is tried, and each base both cold and warm. The seed pairs them.
	formats := []string{"text -v", "json", "markdown", "text"}
	for i, f := range t.random.Perm(len(formats)) {
		c := call{args: "diff --format " + formats[f] + []string{"", " --base main"}[i/2], isCold: i%2 == 0, shows: controlValue}
		t.expect("the HTML report of "+c.args, t.sluice(c).outputs["html"], controlValue)
	}
	record := filepath.Join(first.folder, "record")
	t.sluice(call{args: "reproduce -v " + record})
	t.sluice(call{args: "reproduce --working-tree " + record})

	t.sluice(call{args: "render -v", stdout: owner, shows: controlValue})
	t.sluice(call{args: "render", inTerminal: true, shows: controlValue})
	out := filepath.Join(t.dir, "outputs", "rendered")
	t.sluice(call{args: "render --out " + out})
	t.expect("render --out", t.searchFolder("render --out", out, owner), controlValue)

	// Even a waiver that publishes a secret must not quote it.
	waivers := filepath.Join(t.clone, "sluice.d", "waivers.hcl")
	for _, mode := range []string{pick(t.random, "hold", "omit"), "publish"} {
		t.sluice(call{args: "waive --warnings --secrets " + mode})
		written, err := os.ReadFile(waivers)
		check(t.T, errors.Join(err, os.Remove(waivers)))
		t.search("the file of waive --secrets "+mode, string(written), anyone)
		t.expect("the file of waive --secrets "+mode, string(written), controlName)
	}
}

// inspect runs the commands that answer questions.
func (t *trial) inspect() {
	for _, format := range []string{"text", "mermaid", "dot"} {
		t.sluice(call{args: "graph --format " + format, shows: controlName})
	}
	name := t.controls[controlName]
	t.sluice(call{args: "list", shows: controlName})
	listed := t.sluice(call{args: "list --format json", shows: controlName}).outputs["stdout"]
	t.sluice(call{args: "explain --reads src", shows: controlName})
	for _, format := range []string{"text", "json"} {
		t.sluice(call{args: "explain -v --differs password --format " + format})
		t.sluice(call{args: "explain -v " + name + " --format " + format, shows: controlValue})
	}
	// explain takes one Application at a time, so a seed picks some, and mostly those that have values.
	explained := map[string]bool{}
	for _, i := range t.random.Perm(len(t.plantings)) {
		p := t.plantings[i]
		hasValues := t.inputs.files["src/"+p.app+"/Chart.yaml"]+t.inputs.files["values/"+p.app+".yaml"] != ""
		if p.at(t.stage) == nil || explained[p.name] || len(explained) > len(t.plantings)/8 || !hasValues && t.random.IntN(4) > 0 {
			continue
		}
		for _, app := range []string{"db-" + p.app, p.app + "-home", p.app} {
			if !explained[p.name] && strings.Contains(listed, "\n    \"name\": "+quote(app)) {
				explained[p.name] = true
				t.sluice(call{args: "explain -v " + app + " --format " + pick(t.random, "text", "json")})
			}
		}
	}
	if len(explained) == 0 {
		t.Errorf("no plant was explained, of those in:\n%s", listed)
	}
}

// runUntilItStops is for one plant that stops the commands.
func (t *trial) runUntilItStops() {
	t.plantings[0].history = untracked
	t.moveTo(published)
	t.commit()
	t.git(t.clone, "push", "--quiet", "origin", "main")
	t.git(t.clone, "switch", "--quiet", "--create", "proposal")
	t.moveTo(workingTree)
	for _, args := range []string{"check -v", "list --log-format json", "graph", "", "diff --base main --format markdown", "run --dry-run"} {
		if args == "" {
			t.commit()
		} else if r := t.sluice(call{args: args, mayStop: true}); args == "check -v" && !strings.Contains(r.outputs["stderr"], t.plantings[0].name) &&
			!strings.Contains(r.outputs["stderr"], "credentials.yaml") {
			t.Errorf("check doesn't name the faulty file:\n%s", r.outputs["stderr"])
		}
	}
}

// expectRendered checks that each secret that should be rendered is, by asking to see it. It also learns the Secrets' own digests.
func (t *trial) expectRendered() {
	cmd := t.command(t.clone, t.programs.sluice, "render", "--show-secrets")
	cmd.Env = append(cmd.Env, "SLUICE_CACHE_MAX_MB=0")
	for name, value := range t.inputs.env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	stdout, stderr := t.capture(cmd, false)
	t.write(filepath.Join(t.dir, "outputs", fmt.Sprint("secrets-at-stage-", t.stage)), stdout+stderr)
	t.takeTraces()
	isRendered := map[*planting]bool{}
	for document := range strings.SplitSeq(stdout, "---\n") {
		for p := range t.find(document) {
			if isRendered[p] = true; p.isPrivate() {
				for strings.HasPrefix(document, "#") {
					_, document, _ = strings.Cut(document, "\n")
				}
				asJSON, err := yaml.YAMLToJSON([]byte(document))
				check(t.T, err)
				t.digests.addDigests(p, document)
				t.digests.addDigests(p, string(asJSON))
			}
		}
	}
	for _, p := range t.plantings {
		if p.at(t.stage) != nil && p.outcome <= exposed && p.fate != omitted && !p.isDecrypted && !isRendered[p] {
			t.Errorf("%s is not rendered, so it tests nothing", p)
		}
	}
}

// expectOutcomes checks that a run has errors for just the plants that it should hold.
func (t *trial) expectOutcomes(r result) {
	var report struct {
		Findings []struct {
			Severity, Rule, Message, File string
			Applications                  []string
		}
	}
	check(t.T, json.Unmarshal([]byte(r.outputs["report"]), &report))
	for _, p := range t.plantings {
		failure := ""
		for _, f := range report.Findings {
			// The plan may hold an Application for the sake of another.
			if f.Severity == "error" && !strings.HasPrefix(f.Rule, "publish-") && slices.ContainsFunc(append(f.Applications, f.File), p.owns) {
				failure = f.Rule + ": " + f.Message
			}
		}
		switch passes := p.at(t.stage) == nil || p.outcome == unused || p.outcome == passedOn || p.outcome == inSecret && p.fate != held; {
		case passes && failure != "":
			t.Errorf("%s should be published by %s, and has the error %s", p, filepath.Base(r.folder), failure)
		case !passes && failure == "" && (p.outcome != malformed || p.fate != omitted):
			t.Errorf("%s should be held by %s, and has no error", p, filepath.Base(r.folder))
		}
	}
}

func (t *trial) expectSealed() {
	files := strings.Fields(t.git(t.origin, "grep", "--name-only", "kind: SealedSecret", "rendered"))
	for _, p := range t.plantings {
		if p.outcome == inSecret && p.fate == sealed && !slices.ContainsFunc(files, p.owns) {
			t.Errorf("%s has no SealedSecret on the branch", p)
		}
	}
	t.expect("the branch", t.git(t.origin, "grep", "greeting:", "rendered"), controlValue)
}

// owns reports whether a name or a path is that of the plant's Application, or of one of its files.
func (p *planting) owns(path string) bool {
	return slices.ContainsFunc(strings.Split(path, "/"), func(name string) bool {
		return slices.Contains([]string{p.app, "db-" + p.app, p.app + "-home", p.app + ".yaml"}, name)
	})
}
