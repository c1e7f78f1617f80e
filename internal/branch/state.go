package branch

import (
	"encoding/json"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/volatile"
	"github.com/sluice-run/sluice/internal/ownership"
)

// The state is a commit, whose tree has StateFile and a copy of every file as Sluice last wrote it.
// The copies share their objects with the branch, so they cost nothing.
const (
	StateFile     = "state.json"
	writtenFolder = "written/"

	// StateVersion rises only for a change that an earlier release would misread, or lose to its harm.
	StateVersion = 1
)

// StateRef is where the state of a branch is kept.
func StateRef(branch string) string { return "refs/sluice/state/" + branch }

// WrittenPath is where the state keeps its copy of a file.
func WrittenPath(at Place) string { return writtenFolder + url.PathEscape(at.Branch) + "/" + at.Path }

// ParseWrittenPath undoes WrittenPath.
func ParseWrittenPath(name string) (Place, bool) {
	name, isCopy := strings.CutPrefix(name, writtenFolder)
	escaped, name, _ := strings.Cut(name, "/")
	branch, err := url.PathUnescape(escaped)
	return Place{branch, name}, isCopy && err == nil
}

// State is the content of StateFile. It is a stored format: every later release must read it.
type State struct {
	Version int `json:"version"`
	// Source is the newest source commit from which the whole fleet was published.
	Source string `json:"source,omitempty"`
	// Shards has the same for each shard, as "I/N", that has been published since.
	Shards map[application.Shard]string `json:"shards,omitempty"`
	// Site is as the configuration at SiteSource gave it.
	Site       Site                    `json:"site"`
	SiteSource string                  `json:"site_source,omitempty"`
	Branches   map[string]BranchState  `json:"branches,omitempty"`
	Clusters   map[string]ClusterState `json:"clusters,omitempty"`
}

// BranchState ties the state to one branch.
type BranchState struct {
	// Commit is the last that Sluice made.
	Commit string `json:"commit,omitempty"`
	// Base is, for a staging branch, the commit of the real branch that it last took in.
	Base string `json:"base,omitempty"`
}

// ClusterState is what is known of a cluster. It can outlast the cluster, so that an older run doesn't bring it back.
type ClusterState struct {
	// Order is that of the newest run that covered the whole cluster.
	Order Stamp `json:"order,omitzero"`
	// Partial has that of later runs which covered only some Applications, removed ones included.
	Partial      map[string]Stamp            `json:"partial,omitempty"`
	Applications map[string]ApplicationState `json:"applications,omitempty"`
	// Unasked counts the Applications that shards have removed or emptied without consent.
	Unasked Unasked `json:"unasked,omitzero"`
}

// ApplicationState describes the files that were last written for an Application.
type ApplicationState struct {
	InputDigest string `json:"input_digest,omitempty"`
	Lifecycle   bool   `json:"lifecycle,omitempty"`
	// Owner is what gave it.
	Owner ownership.Owner `json:"owner,omitzero"`
	// Repointed is whether its files hold its children's pointers, and so are not what it rendered.
	Repointed bool `json:"repointed,omitempty"`
	// Random says what each waived random field was made from.
	Random []volatile.Mark `json:"random,omitempty"`
}

// Stamp says how new a run was.
type Stamp struct {
	Source string `json:"source"`
	// Pins maps each branch or tag that was rendered from, in full, to its commit.
	Pins map[string]string `json:"pins,omitempty"`
}

var commitID = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})?$`)

// DecodeState reads StateFile. The error is a finding.
func DecodeState(content []byte) (State, error) {
	// A later version may have any shape, so its number is read alone.
	var versioned struct{ Version int }
	if err := json.Unmarshal(content, &versioned); err != nil {
		return State{}, DamagedState(err.Error())
	}
	if versioned.Version > StateVersion {
		return State{}, finding.Errorf("publish-state", "the branch's state has format version %d, and this Sluice reads up to version %d", versioned.Version, StateVersion).
			Fix("A newer Sluice has published here. Upgrade this one.")
	}
	var state State
	if err := json.Unmarshal(content, &state); err != nil {
		return State{}, DamagedState(err.Error())
	}
	if state.Version < 1 {
		return State{}, DamagedState("it has no version")
	}
	for _, commit := range state.commits() {
		// These become git's arguments.
		if !commitID.MatchString(commit) {
			return State{}, DamagedState("it has something else where a commit id should be")
		}
	}
	return state, nil
}

// DamagedState is the finding for a state that can't be used.
func DamagedState(cause string) finding.Finding {
	return finding.Warningf("publish-state", "the branch's state can't be read, so it is made anew from the branch: %s", cause).
		Fix("Find out what else writes to refs/sluice/state/.")
}

func (s State) commits() []string {
	commits := slices.AppendSeq([]string{s.Source, s.SiteSource}, maps.Values(s.Shards))
	add := func(stamp Stamp) {
		commits = append(commits, stamp.Source)
		for _, commit := range stamp.Pins {
			commits = append(commits, commit)
		}
	}
	for _, b := range s.Branches {
		commits = append(commits, b.Commit, b.Base)
	}
	for _, cluster := range s.Clusters {
		add(cluster.Order)
		for _, stamp := range cluster.Partial {
			add(stamp)
		}
	}
	return commits
}

// Encode gives equal states equal bytes.
func (s State) Encode() ([]byte, error) {
	s.Version = StateVersion
	content, err := json.MarshalIndent(s, "", " ")
	return append(content, '\n'), err
}

func (s State) application(id application.ID) (ApplicationState, bool) {
	a, known := s.Clusters[id.Cluster].Applications[id.Name]
	return a, known
}
