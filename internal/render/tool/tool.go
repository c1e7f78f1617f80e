package tool

import (
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/sluice-run/sluice/hcl"
)

// Tool is an external program, as configured in an exec task or a plugin block.
type Tool struct {
	// Name labels its log and its findings.
	Name    string
	Command []string
	// Init is the command that a plugin or a renderer runs first.
	Init []string
	// Role says what the tool receives, and what is done with its output.
	Role string
	// Inputs are globs, for Select. They are nil if the block has none.
	Inputs []string
	// File and Line are the position of the command setting.
	File string
	Line int

	env map[string]string
	// secrets are names of the host's environment variables. programs are other programs on PATH that the command runs.
	secrets, programs []string
	// cache is nil if the block doesn't set it.
	cache *bool
}

// Decode reads the settings that exec tasks and plugin blocks share.
func Decode(s *hcl.Settings, name string) *Tool {
	s.Require("command")
	t := &Tool{
		Name: name, Command: DecodeCommand(s, "command"), Inputs: decodeGlobs(s, "inputs"),
		env:     hcl.Get[map[string]string](s, "env", nil),
		secrets: hcl.Get[[]string](s, "secrets", nil), programs: hcl.Get[[]string](s, "programs", nil),
	}
	t.File, t.Line = s.Position("command")
	if on, off := hcl.Get(s, "cache", false), !hcl.Get(s, "cache", true); on || off {
		t.cache = &on
	}
	for setting, names := range map[string][]string{"env": slices.Sorted(maps.Keys(t.env)), "secrets": t.secrets} {
		// The message doesn't quote the name, because it may be a secret's value that was put there by mistake.
		if slices.ContainsFunc(names, func(name string) bool { return !variableName.MatchString(name) }) {
			s.Invalid(setting, "a variable's name has only letters, digits and _.")
		}
	}
	return t
}

var variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// DecodeCommand reads a program and its arguments. It returns nil if the setting is absent.
func DecodeCommand(s *hcl.Settings, setting string) []string {
	command := hcl.Get[[]string](s, setting, nil)
	switch {
	case command == nil:
	case len(command) == 0 || command[0] == "":
		s.Invalid(setting, "it must start with a program.")
		return nil
	case len(command) == 1 && strings.Contains(command[0], " ") && !strings.Contains(strings.Fields(command[0] + "x")[0], "/"):
		s.Invalid(setting, `it is not run by a shell. Write each argument as its own list item, or use ["sh", "-c", "…"].`)
	}
	return command
}

func decodeGlobs(s *hcl.Settings, setting string) []string {
	globs := hcl.Get[[]string](s, setting, nil)
	for i, original := range globs {
		glob, isExclude := strings.CutPrefix(original, "!")
		if globs[i] = path.Clean(glob); glob == "" || !fs.ValidPath(globs[i]) || !doublestar.ValidatePattern(glob) {
			s.Invalid(setting, "%q is not a path or glob inside the repository.", original)
		}
		if isExclude {
			globs[i] = "!" + globs[i]
		}
	}
	return globs
}

// InputsOr returns the Inputs. If they are empty or only exclude files, it puts defaults before them.
func (t *Tool) InputsOr(defaults ...string) []string {
	if slices.ContainsFunc(t.Inputs, func(glob string) bool { return !strings.HasPrefix(glob, "!") }) {
		return t.Inputs
	}
	return slices.Concat(defaults, t.Inputs)
}

// Scripts returns the repository paths of the scripts that commands run, if they start in dir.
func Scripts(dir string, commands ...[]string) (paths []string) {
	for _, command := range commands {
		if len(command) > 0 && isScript(command[0]) {
			paths = append(paths, path.Join(dir, command[0]))
		}
	}
	return paths
}

func isScript(program string) bool {
	return strings.Contains(program, "/") && !path.IsAbs(program) && !strings.Contains(program, ":")
}
