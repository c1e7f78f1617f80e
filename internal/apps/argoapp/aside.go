package argoapp

import (
	"path"
	"regexp"
	"slices"
)

var (
	// asideFolder and asideFile match the names under which people keep what is not in use. They leave out those that
	// are also names of environments, such as test and demo.
	asideFolder = regexp.MustCompile(`(?i)^[._-]*(docs?|documentation|examples?|samples?|archive[ds]?|attic|retired|deprecated|disabled|` +
		`decommissioned|obsolete|unused|inactive|old|graveyard|trash|testdata|fixtures)([_-](apps|applications))?[._-]*$`)
	asideFile = regexp.MustCompile(`(?i)(^|[._-])(example|sample|archived|retired|deprecated|disabled|old)[._-]`)
)

// IsSetAside reports whether a file's path marks it as an example or as retired. The part that is in paths doesn't count.
func IsSetAside(file string, paths []string) bool {
	for name := file; name != "." && !slices.Contains(paths, name); name = path.Dir(name) {
		if name == file && asideFile.MatchString(path.Base(name)) || asideFolder.MatchString(path.Base(name)) {
			return true
		}
	}
	return false
}
