// Package modules loads modules from the built-in catalog, a folder or a git repository, and formats their reference docs.
package modules

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/base/suggest"
)

// Address is the location of a module.
type Address struct {
	// Catalog is the name of a built-in module. If it is empty, Path is a folder or file in the repository at URL, or in the local
	// repository if URL is empty.
	Catalog             string
	URL, Revision, Path string
}

// Parse reads NAME, ./PATH or URL[//PATH][?ref=REVISION].
func Parse(source string) (a Address, err error) {
	switch {
	case strings.HasPrefix(source, "./"):
		a.Path = source
	case strings.Contains(source, ":"):
		if a, err = parseURL(strings.TrimPrefix(source, "git::")); err != nil {
			return a, err
		}
	case slices.Contains(Catalog(), source):
		return Address{Catalog: source}, nil
	default:
		return a, fmt.Errorf("the catalog has no module named %q.%s Its modules are %s. To use a local folder, start the source with ./", source, suggest.Hint(source, Catalog()), strings.Join(Catalog(), ", "))
	}
	if a.Path = path.Clean(a.Path); !fs.ValidPath(a.Path) {
		return a, fmt.Errorf("%q is not a path inside the repository", a.Path)
	}
	return a, nil
}

func parseURL(source string) (Address, error) {
	location, query, hasQuery := strings.Cut(source, "?")
	revision, isRef := strings.CutPrefix(query, "ref=")
	if hasQuery && (!isRef || revision == "" || strings.Contains(revision, "&")) {
		return Address{}, errors.New("only ?ref=REVISION may follow the URL")
	}
	if strings.HasPrefix(location, "-") {
		return Address{}, errors.New("a URL can't start with a dash")
	}
	scheme, rest, hasScheme := strings.Cut(location, "://")
	if scheme += "://"; !hasScheme {
		scheme, rest = "", location
	}
	rest, dir, _ := strings.Cut(rest, "//")
	return Address{URL: scheme + rest, Revision: cmp.Or(revision, "HEAD"), Path: dir}, nil
}

// String returns the address in the form that Parse accepts, without credentials.
func (a Address) String() string {
	switch {
	case a.Catalog != "":
		return a.Catalog
	case a.URL == "":
		return "./" + a.Path
	}
	return a.displayName(a.Path) + "?ref=" + a.Revision
}

// displayName returns the name of one of the module's files for use in findings.
func (a Address) displayName(file string) string {
	if a.URL == "" {
		return file
	}
	return strings.TrimSuffix(redact.URLs(a.URL)+"//"+file, "//.")
}
