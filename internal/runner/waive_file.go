package runner

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"

	"github.com/sluice-run/sluice/hcl"
	"github.com/sluice-run/sluice/internal/base/words"
	"github.com/sluice-run/sluice/internal/scaffold"
)

// waiverFile is where `sluice waive` writes.
type waiverFile struct {
	// name is for messages. path is empty for stdout.
	name, path string
	// configName is the name that the file has in the configuration. It is empty if a check won't read the file.
	configName string
	// needsGit is true if a check reads it from the working tree as git sees that, and not from the disk.
	needsGit bool
}

// waiverFile returns the file that --out names, or the default one.
func (s *session) waiverFile(ctx context.Context, out string) (waiverFile, error) {
	f := waiverFile{name: out, path: resolve(s.workDir, out)}
	switch {
	case out == "-":
		return waiverFile{name: "stdout"}, nil
	case out == "" && len(s.Files) > 0:
		// With -f, sluice.d is not read.
		f.name, f.path = s.Files[0], resolve(s.workDir, s.Files[0])
	case out == "":
		f.name = configDir + "/waivers.hcl"
		f.path = resolve(s.root(), f.name)
	}
	if len(s.Files) > 0 {
		if i := slices.IndexFunc(s.Files, func(name string) bool { return resolve(s.workDir, name) == f.path }); i >= 0 {
			f.configName = s.Files[i]
		}
		return f, nil
	}
	name := f.name
	if out != "" {
		name, _ = s.fromRoot(out) // A file outside the repository is not part of the configuration.
	}
	if name == configFile || path.Dir(name) == configDir && path.Ext(name) == ".hcl" {
		f.configName, f.needsGit = name, s.hasWorkingTree()
	}
	// A configuration that git ignores is read only as long as git has no part of one.
	if inTree, _ := configInTree(s.tree.Reader()); f.needsGit && len(inTree) == 0 && len(s.configFiles) > 0 {
		if first := s.configFiles[0].Name; s.ignoredBy(ctx, f.path) == "" {
			return f, fmt.Errorf("git ignores %[1]s, which would no longer be read once %[2]s exists; run \"git add --force %[1]s\", or pass --out %[1]s", first, f.name)
		}
		f.needsGit = false
	}
	// The file is about to be tracked, and the user may have had a reason to keep the rest of it out of git.
	if text, _ := os.ReadFile(f.path); f.needsGit && !scaffold.HasOnlyWaivers(text) && s.ignoredBy(ctx, f.path) != "" {
		return f, fmt.Errorf("git ignores %[1]s, so no check would read waivers there; run \"git add --force %[1]s\" if all of it may be committed, or name another file with --out", f.name)
	}
	return f, nil
}

// writeWaivers appends the blocks that last used to the file, and removes the generated waivers that those make needless.
// It returns the lines at which those were.
func (s *session) writeWaivers(f waiverFile, first, last waiveCheck) (removed []int, err error) {
	blocks := last.usedBlocks()
	if f.path == "" {
		_, err = s.Console.Stdout.Write(scaffold.AppendBlocks(nil, blocks))
	}
	if f.path == "" || len(blocks) == 0 {
		return nil, err
	}
	text, err := os.ReadFile(f.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	generated := scaffold.Waivers(first.result.Waived, first.result.Applications, scaffold.Terms{})
	text, removed = scaffold.RemoveWaivers(text, last.madeNeedless(first, f.configName), generated)
	text = scaffold.AppendBlocks(text, blocks)
	if _, mistakes := hcl.Format(hcl.File{Name: f.name, Text: text}); len(mistakes) > 0 {
		return nil, fmt.Errorf("no waivers were written, because Sluice couldn't read the result; name another file with --out: %v", mistakes[0].Error())
	}
	return removed, writeFile(f.path, text)
}

// announceWaivers says what was done to the file, and sees to it that checks will read it.
func (s *session) announceWaivers(ctx context.Context, f waiverFile, written, removed int) error {
	s.Console.Print("Wrote %s to %s.", words.Count(written, "waiver"), f.name)
	if removed > 0 {
		s.Console.Print("Removed %s that the new ones make needless.", words.Count(removed, "earlier waiver"))
	}
	switch {
	case written == 0 || f.path == "":
	case f.needsGit:
		return s.trackIfIgnored(ctx, &s.Console, f.path)
	case f.configName == "":
		s.Console.Print("That file is not part of the configuration, so the waivers don't apply yet. Move it to %s with a name that ends in .hcl, or name it with -f.", configDir)
	}
	return nil
}

// pendingFile is the name under which a check reads the waivers that are not written yet.
const pendingFile = "the new waivers"

func pendingConfig(blocks []string) *hcl.File {
	return &hcl.File{Name: pendingFile, Text: scaffold.AppendBlocks(nil, blocks)}
}
