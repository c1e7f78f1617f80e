package branch

import (
	"cmp"
	"encoding/json"
	"io/fs"
	"slices"
	"strings"
)

// These files of the state say how far its pushes have come. Both are stored formats.
const (
	// PendingFile is in the state from the push of the state until the branches are known to have followed it.
	PendingFile = "pending.json"
	// WithdrawnFile lists the last commits of the state that were taken back, one on each line.
	WithdrawnFile = "withdrawn"

	maxWithdrawn = 50
)

// Pending is the content of PendingFile.
type Pending struct {
	// Previous is the commit of the state before this one. It is empty for the first.
	Previous string `json:"previous,omitempty"`
	// Moves are in the order in which they are pushed.
	Moves []Move `json:"branches"`
}

// Move is the push of one branch. From is empty for a new branch.
type Move struct {
	Branch string `json:"name"`
	From   string `json:"from,omitempty"`
	To     string `json:"to"`
	// Commit is the text of the commit To. It is nil if origin has that commit on the live branch.
	Commit []byte `json:"commit,omitempty"`
	// Files are the paths that the commit takes from the state, or deletes if the state lacks them.
	Files []string `json:"files,omitempty"`
	// Merged are the paths that it takes from its second parent, a commit of the live branch.
	Merged []string `json:"merged,omitempty"`
}

// StartsLiveBranch reports whether the move creates the empty branch that a staging branch is merged into.
func (m Move) StartsLiveBranch() bool { return m.From == "" && m.Commit != nil && len(m.Files) == 0 }

// MayWrite reports whether a path is where Sluice publishes, on the main branch or on a cluster's.
func MayWrite(path string, isMain bool) bool {
	return fs.ValidPath(path) && (path == metadataName || strings.HasPrefix(path, "clusters/") || isMain && strings.HasPrefix(path, "argocd/"))
}

// IsClusterBranch reports whether files are those of a cluster's branch: none at all, or manifests of Sluice's and no bootstrap file.
func IsClusterBranch(blobs Reader, files Files) (bool, error) {
	paths := files.Paths()
	if slices.ContainsFunc(paths, func(at FilePath) bool { return at.Path == bootstrapPath }) {
		return false, nil
	}
	for _, at := range paths {
		if locate(at.Path).role != manifestFile {
			continue
		}
		if isOurs, err := hasHeader(blobs, files[at]); isOurs || err != nil {
			return isOurs, err
		}
	}
	return len(files) == 0, nil
}

// NewPending puts the main branch last, because its Argo CD Applications point at folders of the others.
func NewPending(previous, main string, moves []Move) Pending {
	isMain := map[string]int{main: 1}
	return Pending{previous, slices.SortedFunc(slices.Values(moves), func(a, b Move) int {
		return cmp.Or(isMain[a.Branch]-isMain[b.Branch], strings.Compare(a.Branch, b.Branch))
	})}
}

// Encode returns nil if no branch has to move.
func (p Pending) Encode() []byte {
	if len(p.Moves) == 0 {
		return nil
	}
	content, _ := json.MarshalIndent(p, "", " ") // This can't fail.
	return append(content, '\n')
}

// DecodePending reads PendingFile. It reports whether that is valid.
func DecodePending(content []byte) (p Pending, valid bool) {
	// The ids are passed to git as arguments.
	if json.Unmarshal(content, &p) != nil || !commitID.MatchString(p.Previous) ||
		slices.ContainsFunc(p.Moves, func(m Move) bool { return m.To == "" || !commitID.MatchString(m.To) || !commitID.MatchString(m.From) }) {
		return Pending{}, false
	}
	return p, true
}

// AddWithdrawn returns the content of WithdrawnFile with one more commit.
func AddWithdrawn(content []byte, commit string) []byte {
	commits := append(strings.Fields(string(content)), commit)
	return []byte(strings.Join(commits[max(len(commits)-maxWithdrawn, 0):], "\n") + "\n")
}

// IsWithdrawn reports whether the content of WithdrawnFile lists a commit.
func IsWithdrawn(content []byte, commit string) bool {
	return slices.Contains(strings.Fields(string(content)), commit)
}
