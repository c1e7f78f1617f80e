package runner

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"

	"github.com/sluice-run/sluice/hcl"
	"github.com/sluice-run/sluice/internal/base/words"
	"github.com/sluice-run/sluice/internal/model/waiver"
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
	return f, nil
}

// writeWaivers appends blocks to the file, and removes those of the needless waivers that it has.
func (s *session) writeWaivers(ctx context.Context, f waiverFile, blocks []string, needless []*waiver.Waiver) (err error) {
	var removed []int
	if f.path == "" {
		_, err = s.Console.Stdout.Write(scaffold.AppendBlocks(nil, blocks))
	} else if len(blocks) > 0 {
		removed, err = f.update(blocks, needless)
	}
	if err != nil {
		return err
	}
	s.Console.Print("Wrote %s to %s.", words.Count(len(blocks), "waiver"), f.name)
	if len(removed) > 0 {
		s.Console.Print("Removed %s that the new ones make needless.", words.Count(len(removed), "earlier waiver"))
	}
	switch {
	case len(blocks) == 0 || f.path == "":
	case f.needsGit:
		err = s.trackIfIgnored(ctx, &s.Console, f.path)
	case f.configName == "":
		s.Console.Print("That file is not part of the configuration, so the waivers don't apply yet. Move it to %s with a name that ends in .hcl, or name it with -f.", configDir)
	}
	return err
}

// update returns the lines at which the removed blocks were.
func (f waiverFile) update(blocks []string, needless []*waiver.Waiver) (removed []int, err error) {
	text, err := os.ReadFile(f.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	// An earlier run may have written them, if checks have not been reading the file.
	blocks = slices.DeleteFunc(slices.Clone(blocks), func(block string) bool { return bytes.Contains(text, []byte(block)) })
	for _, w := range needless {
		if w.File == f.configName {
			removed = append(removed, w.Line)
		}
	}
	text = scaffold.AppendBlocks(scaffold.RemoveWaivers(text, removed), blocks)
	if _, mistakes := hcl.Format(hcl.File{Name: f.name, Text: text}); len(mistakes) > 0 {
		return nil, fmt.Errorf("no waivers were written, because Sluice couldn't read the result; name another file with --out: %v", mistakes[0].Error())
	}
	return removed, writeFile(f.path, text)
}

// pendingFile is the name under which a check reads the waivers that are not written yet.
const pendingFile = "the new waivers"

func pendingConfig(blocks []string) *hcl.File {
	return &hcl.File{Name: pendingFile, Text: scaffold.AppendBlocks(nil, blocks)}
}
