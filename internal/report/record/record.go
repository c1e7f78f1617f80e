// Package record is the file that lets another machine repeat a run.
package record

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/sluice-run/sluice/internal/remote/git"
)

// Version rises only for a change that an earlier release would misread.
const Version = 1

// Record is a stored format: every later release must read it.
type Record struct {
	Version int `json:"record_version"`
	// Sluice is the build that made it.
	Sluice  string    `json:"sluice"`
	Started time.Time `json:"started"`

	// Command is the subcommand's name. Pipeline is empty if the run stopped before it chose one.
	Command   string    `json:"command"`
	Pipeline  string    `json:"pipeline,omitempty"`
	Selection Selection `json:"selection,omitzero"`
	Runtime   string    `json:"runtime,omitempty"`

	Source Source `json:"source"`
	// Config is the configuration files, if they were not the source's own sluice.hcl and sluice.d.
	Config []ConfigFile `json:"config,omitempty"`
	// Variables were given, and Discovered found. Withheld names those whose values are left out.
	Variables  map[string]string `json:"variables,omitempty"`
	Discovered map[string]string `json:"discovered,omitempty"`
	Withheld   []string          `json:"withheld,omitempty"`

	Pins   []Pin   `json:"pins,omitempty"`
	Charts []Chart `json:"charts,omitempty"`
	// Images has the digest of each task's image, by task.
	Images map[string]string `json:"images,omitempty"`

	Outcome Outcome `json:"outcome"`
}

// Selection is --cluster, --app and --shard.
type Selection struct {
	Clusters     []string `json:"clusters,omitempty"`
	Applications []string `json:"applications,omitempty"`
	Shard        string   `json:"shard,omitempty"`
}

// ConfigFile is a file of the source, or else has Text. With neither, it held credentials.
type ConfigFile struct {
	Name     string `json:"name"`
	InSource bool   `json:"in_source,omitempty"`
	Text     string `json:"text,omitempty"`
}

// Pin is the commit that a revision stood for. URL is empty for the source's own repository.
type Pin struct {
	URL      string `json:"url,omitempty"`
	Revision string `json:"revision"`
	Commit   string `json:"commit"`
}

// Encode returns the file's content.
func (r *Record) Encode() ([]byte, error) {
	r.Version = Version
	content, err := json.MarshalIndent(r, "", " ")
	return append(content, '\n'), err
}

const largestFile = 2 * largestPatch

// Read opens a record.
func Read(name string) (*Record, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	content, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), largestFile+1))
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
	// A later version may have any shape, so its number is read alone.
	var versioned struct {
		Version int `json:"record_version"`
	}
	switch err := json.Unmarshal(content, &versioned); {
	case len(content) > largestFile:
		return nil, fmt.Errorf("it is over the limit of %d MiB for a record", largestFile>>20)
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

// validate looks at what becomes an argument of git, or a path on the disk.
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
