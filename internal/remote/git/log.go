package git

import (
	"context"
	"slices"
	"strings"
)

// Log describes the commits that rev-list selects with args. Each comes after its parents, whatever their dates.
func (r *Repo) Log(ctx context.Context, args ...string) (commits []CommitInfo, err error) {
	const format, fieldCount = "--format=%x00%H%x00%T%x00%P%x00%an <%ae>%x00%aI%x00%B%x00", 7
	out, err := r.Run(ctx, slices.Concat([]string{"rev-list", "--topo-order", "--reverse", "--encoding=UTF-8", format}, args, []string{"--"})...)
	for f := range slices.Chunk(strings.Split(out, "\x00"), fieldCount) {
		if len(f) == fieldCount {
			commits = append(commits, CommitInfo{ID: f[1], Tree: f[2], Parents: strings.Fields(f[3]), Author: f[4], Date: f[5], Message: f[6]})
		}
	}
	return commits, err
}

// FileChange is what a commit did to a file. Before and After are object ids, and empty where there is no file.
type FileChange struct{ Path, Before, After string }

// EachChange calls visit with each file in which a commit differs from its first parent, in the order of commits.
func (r *Repo) EachChange(ctx context.Context, commits []CommitInfo, visit func(FileChange)) error {
	// One commit can change every file of a fleet, so the output for a whole history may not fit in memory.
	const batchSize = 100
	for batch := range slices.Chunk(commits, batchSize) {
		var pairs strings.Builder
		for _, c := range batch {
			pairs.WriteString(strings.Join(append([]string{c.ID}, c.Parents[:min(len(c.Parents), 1)]...), " ") + "\n")
		}
		out, err := r.Exec(ctx, Command{Args: []string{"diff-tree", "--stdin", "--no-commit-id", "--root", "--no-renames", "-r", "-z"}, Stdin: strings.NewReader(pairs.String())})
		if err != nil {
			return err
		}
		for record := range slices.Chunk(strings.Split(out, "\x00"), 2) {
			if about := strings.Fields(record[0]); len(record) == 2 && len(about) == 5 {
				visit(FileChange{strings.Clone(record[1]), objectID(about[2]), objectID(about[3])})
			}
		}
	}
	return nil
}

// objectID turns git's all-zero id into "".
func objectID(id string) string {
	if strings.Trim(id, "0") == "" {
		return ""
	}
	return strings.Clone(id)
}
