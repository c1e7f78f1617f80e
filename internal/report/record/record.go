// Package record reads and writes the file that --record saves, from which `sluice reproduce` repeats a run on another machine.
package record

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/sluice-run/sluice/internal/remote/git"
)

// Version is the format version. Raise it only for a change that an earlier release would misread.
const Version = 1

// Record is a stored format: every later release must read it.
type Record struct {
	Version int `json:"record_version"`
	// Sluice identifies the build that wrote the record.
	Sluice  string    `json:"sluice"`
	Started time.Time `json:"started"`

	// Command is the subcommand's name. Pipeline is empty if the run stopped before it chose one.
	Command   string    `json:"command"`
	Pipeline  string    `json:"pipeline,omitempty"`
	Selection Selection `json:"selection,omitzero"`
	Runtime   string    `json:"runtime,omitempty"`

	Source Source `json:"source"`
	// Config lists the configuration files, unless they were the source's own sluice.hcl and sluice.d.
	Config []ConfigFile `json:"config,omitempty"`
	// Variables were set by the user, and Discovered by Sluice. Withheld names the variables whose values are left out as secret.
	Variables  map[string]string `json:"variables,omitempty"`
	Discovered map[string]string `json:"discovered,omitempty"`
	Withheld   []string          `json:"withheld,omitempty"`

	Pins   []Pin   `json:"pins,omitempty"`
	Charts []Chart `json:"charts,omitempty"`
	// Images maps a task's name to the digest of its container image.
	Images map[string]string `json:"images,omitempty"`

	Outcome Outcome `json:"outcome"`
}

// Selection is --cluster, --app and --shard.
type Selection struct {
	Clusters     []string `json:"clusters,omitempty"`
	Applications []string `json:"applications,omitempty"`
	Shard        string   `json:"shard,omitempty"`
}

// ConfigFile is either in the source or stored in Text. If it is neither, it was left out because it may contain secrets.
type ConfigFile struct {
	Name     string `json:"name"`
	InSource bool   `json:"in_source,omitempty"`
	Text     string `json:"text,omitempty"`
}

// Pin is the commit that a revision resolved to. URL is empty for the source's own repository.
type Pin struct {
	URL      string `json:"url,omitempty"`
	Revision string `json:"revision"`
	Commit   string `json:"commit"`
}

// FilesLeftOut names the source and configuration files that the record leaves out because they hold a secret.
func (r *Record) FilesLeftOut() []string {
	names := slices.Clone(r.Source.LeftOut)
	for _, file := range r.Config {
		if !file.InSource && file.Text == "" && !slices.Contains(names, file.Name) {
			names = append(names, file.Name)
		}
	}
	return names
}

// Encode returns the file's content.
func (r *Record) Encode() ([]byte, error) {
	if r.Version = Version; len(r.FilesLeftOut())+len(r.Withheld) > 0 || r.Source.isUnsearched {
		// The digest covers what was left out, so it would let anyone test a guess.
		r.Outcome.Digest = ""
	}
	content, err := json.MarshalIndent(r, "", " ")
	return append(content, '\n'), err
}

const maxRecordSize = 2 * maxPatchSize

// Read reads and validates the record in the named file.
func Read(name string) (*Record, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	content, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxRecordSize+1))
	if err != nil {
		return nil, err
	}
	r, err := decode(content)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return r, nil
}

func decode(content []byte) (*Record, error) {
	// Read the version first, because a later format may have different fields.
	var versioned struct {
		Version int `json:"record_version"`
	}
	switch err := json.Unmarshal(content, &versioned); {
	case len(content) > maxRecordSize:
		return nil, fmt.Errorf("it is over the limit of %d MiB for a record", maxRecordSize>>20)
	case err != nil:
		return nil, fmt.Errorf("it is not a record, or is damaged: %w", err)
	case versioned.Version < 1:
		return nil, errors.New("it is not a record; --record writes one")
	case versioned.Version > Version:
		return nil, fmt.Errorf("it has format version %d, and this Sluice reads up to %d; upgrade it", versioned.Version, Version)
	}
	r := &Record{}
	if err := json.Unmarshal(content, r); err != nil {
		return nil, fmt.Errorf("it is damaged: %w", err)
	}
	return r, r.validate()
}

// validate checks the fields that are later used as git arguments or file paths.
func (r *Record) validate() error {
	commits := []string{r.Source.Commit, r.Source.Base}
	for _, pin := range r.Pins {
		commits = append(commits, pin.Commit)
	}
	for _, commit := range commits {
		if commit != "" && !git.IsFullCommit(commit) {
			return fmt.Errorf("it is damaged: %q is not a commit's id", commit)
		}
	}
	for _, file := range r.Source.Files {
		if !fs.ValidPath(file.Path) || file.Path == "." {
			return fmt.Errorf("it is damaged: %q is not a path in a repository", file.Path)
		}
	}
	return nil
}
