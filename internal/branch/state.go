package branch

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/volatile"
	"github.com/sluice-run/sluice/internal/ownership"
	"github.com/sluice-run/sluice/internal/render/seal"
)

// The state is a commit, whose tree has StateFile and a copy of every file as Sluice last wrote it.
// The copies share their blobs with the branch, so they cost nothing.
const (
	StateFile     = "state.json"
	writtenFolder = "written/"

	// StateVersion rises only for a change that an earlier release would misread, or whose loss would do harm when an earlier release rewrites the state.
	// A state has the lowest version that describes it: only one that has had Kept or HubNamespaces needs version 2.
	StateVersion = 2
)

// MovedState returns the StateFile that says that the state has moved to a branch. Its version stops the releases that would look no further.
func MovedState(branch string) []byte {
	content, _ := json.Marshal(movedState{StateVersion + 1, branch}) // This can't fail.
	return append(content, '\n')
}

// IsMovedState reports whether MovedState made a StateFile.
func IsMovedState(content []byte) bool {
	var moved movedState
	return json.Unmarshal(content, &moved) == nil && moved.To != ""
}

type movedState struct {
	Version int    `json:"version"`
	To      string `json:"moved_to"`
}

// WrittenPath returns the path of the state's copy of a file.
func WrittenPath(at FilePath) string {
	return writtenFolder + url.PathEscape(at.Branch) + "/" + at.Path
}

// ParseWrittenPath undoes WrittenPath.
func ParseWrittenPath(name string) (FilePath, bool) {
	name, isCopy := strings.CutPrefix(name, writtenFolder)
	escaped, name, _ := strings.Cut(name, "/")
	branch, err := url.PathUnescape(escaped)
	return FilePath{branch, name}, isCopy && err == nil
}

// State is the content of StateFile. It is a stored format: every later release must read it.
type State struct {
	Version int `json:"version"`
	// SourceCommit is the newest source commit from which the whole fleet was published.
	SourceCommit string `json:"source,omitempty"`
	// Shards maps each shard ("I/N") that was published after SourceCommit to its newest source commit.
	Shards map[application.Shard]string `json:"shards,omitempty"`
	// SourceInputs and ShardInputs are the ids in Inputs of what those runs read.
	SourceInputs string                       `json:"source_inputs,omitempty"`
	ShardInputs  map[application.Shard]string `json:"shard_inputs,omitempty"`
	// Inputs has each set of inputs once, because most clusters were last covered by the same run.
	Inputs map[string]InputSet `json:"inputs,omitempty"`
	// Recovered are the newest source commits that the branch's history named when it had no state, or was ahead of it.
	// They stay until a run of the whole fleet overtakes them.
	Recovered []string `json:"recovered,omitempty"`
	// Removals has the removal blocks that have been published, by a digest of their content.
	Removals map[string]RemovalState `json:"removals,omitempty"`
	// Bootstrap comes from the configuration at the commit BootstrapCommit.
	Bootstrap       BootstrapSettings `json:"site"`
	BootstrapCommit string            `json:"site_source,omitempty"`
	// HubNamespaces has the hubs whose Argo CD is in another namespace than Bootstrap's.
	HubNamespaces map[string]string       `json:"hub_namespaces,omitempty"`
	Branches      map[string]BranchState  `json:"branches,omitempty"`
	Clusters      map[string]ClusterState `json:"clusters,omitempty"`
	// Strays are the manifests that the newest run left out because no parent renders them, in order.
	Strays []Stray `json:"strays,omitempty"`
	// Kept says, by path, since when each kept folder has been kept.
	Kept map[string]time.Time `json:"kept,omitempty"`
}

// Stray is an Application or ApplicationSet in a file of the source repository.
type Stray struct {
	File string `json:"file"`
	Name string `json:"name"`
}

// RemovalState says what a removal block still consents to. It lists Applications as CLUSTER/NAME, in order.
type RemovalState struct {
	// SourceCommit is the one that it was first published from.
	SourceCommit string `json:"source"`
	// Unselected have its consent in other runs of that commit, and Pending until they are published.
	Unselected []string `json:"unselected,omitempty"`
	Pending    []string `json:"pending,omitempty"`
}

// BranchState is the record of one branch.
type BranchState struct {
	// Commit is the last commit that Sluice made on it.
	Commit string `json:"commit,omitempty"`
	// Base is, for a staging branch, the commit of the live branch that was last merged into it.
	Base string `json:"base,omitempty"`
	// Edited has, for a staging branch, the paths of the hand edits that Sluice has found and left.
	Edited []string `json:"edited,omitempty"`
}

// ClusterState is the record of a cluster. It can outlast the cluster, so that an older run doesn't bring the cluster back.
type ClusterState struct {
	// LastFullRun is the newest run that selected the whole cluster.
	LastFullRun RunVersion `json:"order,omitzero"`
	// LaterRuns has, by Application, any later run that selected only some Applications. It includes removed ones.
	LaterRuns    map[string]RunVersion       `json:"partial,omitempty"`
	Applications map[string]ApplicationState `json:"applications,omitempty"`
	// RemovalsWithoutConsent counts the Applications that runs of one source commit have removed or emptied without consent.
	RemovalsWithoutConsent RemovalsWithoutConsent `json:"unasked,omitzero"`
}

// ApplicationState describes the files that were last written for an Application.
type ApplicationState struct {
	InputDigest string `json:"input_digest,omitempty"`
	// ValuesDigest identifies the Helm values that it was rendered with.
	ValuesDigest string `json:"values_digest,omitempty"`
	// SpecDigest identifies the spec of a child that its folder without a suffix is for.
	SpecDigest string `json:"spec_digest,omitempty"`
	Lifecycle  bool   `json:"lifecycle,omitempty"`
	// DeleteHooks is true if it has a hook that runs when it is deleted.
	DeleteHooks bool `json:"delete_hooks,omitempty"`
	// ProjectsFor is the Argo CD instance that gets its AppProjects, if it has any.
	ProjectsFor string `json:"projects_for,omitempty"`
	// APIs are those of CRDs that its charts were shown.
	APIs []string `json:"apis,omitempty"`
	// Owner is what listed it.
	Owner ownership.Owner `json:"owner,omitzero"`
	// File is the source file of its Argo CD manifest, if no parent renders that.
	File string `json:"file,omitempty"`
	// ChildrenRewritten is true if its children were pointed at the branch, so that its files differ from what it rendered.
	ChildrenRewritten bool `json:"repointed,omitempty"`
	// Random says what each waived random field was made from.
	Random []volatile.Fingerprint `json:"random,omitempty"`
	// Sealed describes the SealedSecrets that Sluice made. SealedFrom is a source commit that renders their values.
	Sealed     *seal.Record `json:"sealed,omitempty"`
	SealedFrom string       `json:"sealed_from,omitempty"`
	// NotPruned has, as KIND/NAME, the protected objects that left it with Prune=false. Its finalizer would still delete them.
	NotPruned []string `json:"not_pruned,omitempty"`
	// RemovalHeld is true if removing or emptying it was held for a reason that a later commit might hide.
	RemovalHeld bool `json:"removal_held,omitempty"`
}

// RemovalsWithoutConsent is how much of max_removals the runs of one source commit have used.
type RemovalsWithoutConsent struct {
	SourceCommit string `json:"source"`
	Count        int    `json:"count"`
}

// RunVersion is the commits that a run rendered. It tells which of two runs is newer.
type RunVersion struct {
	SourceCommit string `json:"source"`
	// Pins maps the full ref name of each pinned branch or tag to its commit.
	Pins map[string]string `json:"pins,omitempty"`
	// Inputs is the id in State.Inputs of what else it read.
	Inputs string `json:"inputs,omitempty"`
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
		// These are passed to git as arguments.
		if !commitID.MatchString(commit) {
			return State{}, DamagedState("it has something else where a commit id should be")
		}
	}
	return state, nil
}

// DamagedState is the finding for a state that can't be used.
func DamagedState(cause string) finding.Finding {
	return finding.Warningf("publish-state", "the branch's state can't be read, so it is made anew from the branch: %s", cause).
		Fix("Find out what else writes to the branches under sluice-state/.")
}

func (s State) commits() []string {
	commits := slices.AppendSeq(append([]string{s.SourceCommit, s.BootstrapCommit}, s.Recovered...), maps.Values(s.Shards))
	for _, b := range s.Branches {
		commits = append(commits, b.Commit, b.Base)
	}
	for _, cluster := range s.Clusters {
		for _, run := range slices.AppendSeq([]RunVersion{cluster.LastFullRun}, maps.Values(cluster.LaterRuns)) {
			commits = slices.AppendSeq(append(commits, run.SourceCommit), maps.Values(run.Pins))
		}
		for _, app := range cluster.Applications {
			if app.SealedFrom != "" {
				commits = append(commits, app.SealedFrom)
			}
		}
	}
	return commits
}

// Encode returns equal bytes for equal states.
func (s State) Encode() ([]byte, error) {
	if s.Version = max(s.Version, 1); len(s.Kept)+len(s.HubNamespaces) > 0 {
		s.Version = StateVersion
	}
	content, err := json.MarshalIndent(s, "", " ")
	return append(content, '\n'), err
}

// Application returns the record of an Application, if there is one.
func (s State) Application(id application.ID) (ApplicationState, bool) {
	record, known := s.Clusters[id.Cluster].Applications[id.Name]
	return record, known
}

// Covers reports whether the record of the whole fleet's last run says the same as a cluster's own.
func (s State) Covers(c ClusterState) bool {
	return c.LastFullRun.SourceCommit == s.SourceCommit && c.LastFullRun.Inputs == s.SourceInputs
}

// SourceTrailer starts a line in every commit that Sluice makes.
const SourceTrailer = "Sluice-Source-Commit: "

// Provenance says what a commit was rendered from, and by which version of Sluice.
type Provenance struct {
	SourceCommit, Version string
	// Pins maps each revision that a cluster is pinned to, as written, to its commit.
	Pins map[string]string
}

// Trailers returns the last paragraph of a commit message.
func (p Provenance) Trailers() string {
	trailers := SourceTrailer + p.SourceCommit + "\n"
	for _, revision := range slices.Sorted(maps.Keys(p.Pins)) {
		trailers += fmt.Sprintf("Sluice-Pin: %s %s\n", strings.Join(strings.Fields(revision), "_"), p.Pins[revision])
	}
	return trailers + "Sluice-Version: " + p.Version + "\n"
}

var (
	// `git merge --squash` indents the messages that it quotes.
	sourceTrailer = regexp.MustCompile(`(?m)^[ \t]*` + SourceTrailer + `([0-9a-f]{40}|[0-9a-f]{64})\s*$`)
	ownMessage    = regexp.MustCompile(`(?s)\ARender ([0-9a-f]{7})\b.*\n\n` + SourceTrailer + `([0-9a-f]+)(\n[\w-]+: [^\n]*)+\s*\z`)
)

// IsOwnMessage reports whether a commit message is one that Sluice wrote for a change to its files, and not one that quotes it.
func IsOwnMessage(message string) bool {
	match := ownMessage.FindStringSubmatch(message)
	return match != nil && strings.HasPrefix(match[2], match[1]) && len(SourcesIn(message)) == 1
}

// IsMergeMessage reports whether a commit message is Sluice's own, or may be that of a squashed pull request of Sluice's commits.
func IsMergeMessage(message string) bool {
	return sourceTrailer.MatchString(message) && !strings.HasPrefix(message, "Revert") && !strings.Contains(message, "This reverts commit")
}

// SourcesIn returns the source commits that a message names. A squash merge has several.
func SourcesIn(message string) (commits []string) {
	for _, match := range sourceTrailer.FindAllStringSubmatch(message, -1) {
		commits = append(commits, match[1])
	}
	return commits
}
