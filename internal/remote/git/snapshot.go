package git

import (
	"bytes"
	"context"
	"errors"
	"strings"

	"github.com/sluice-run/sluice/internal/model/source"
)

// Snapshot packs the files of a commit, with no history.
func (r *Repo) Snapshot(ctx context.Context, commit string) ([]byte, error) {
	tree, err := r.Run(ctx, "rev-parse", "--verify", "--end-of-options", commit+"^{tree}")
	if err != nil {
		return nil, err
	}
	snapshot := bytes.NewBufferString(tree + "\n")
	cmd := r.command(ctx, Command{Args: []string{"pack-objects", "--quiet", "--revs", "--stdout"}, Stdin: strings.NewReader(tree + "\n")})
	cmd.Stdout = snapshot
	err = cmd.Run()
	return snapshot.Bytes(), err
}

// Restore adds the files of a Snapshot to the repository, and lists them.
func (r *Repo) Restore(ctx context.Context, snapshot []byte) (*source.Tree, error) {
	tree, pack, _ := bytes.Cut(snapshot, []byte("\n"))
	if _, err := r.Exec(ctx, Command{Args: []string{"index-pack", "--stdin"}, Stdin: bytes.NewReader(pack)}); err != nil {
		return nil, err
	}
	return r.Tree(ctx, string(tree))
}

// Setenv adds environment variables to every later command. It is not safe for concurrent use.
func (r *Repo) Setenv(pairs ...string) { r.env = append(r.env, pairs...) }

// ErrOffline is returned when a command needs the network after GoOffline.
var ErrOffline = errors.New("--offline forbids the network")

// GoOffline makes git refuse every remote except a local folder. It is not safe for concurrent use.
func (r *Repo) GoOffline() {
	r.offline = true
	r.Setenv("GIT_ALLOW_PROTOCOL=file")
}
