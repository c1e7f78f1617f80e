package git

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/remote/credentials"
)

// Authenticate has a Scratch repository reach its origin with c, unless that is nil. It is not for concurrent use.
func (r *Repo) Authenticate(c *credentials.Credential) error {
	if c == nil {
		return nil
	}
	if !r.scratch {
		return errors.New("keys are written only into a temporary repository")
	}
	settings, env, err := c.Git(r.dir)
	r.sshEnv = slices.Clone(env)
	var count int
	for _, pair := range r.env {
		if number, ok := strings.CutPrefix(pair, "GIT_CONFIG_COUNT="); ok {
			_, _ = fmt.Sscan(number, &count) // Scratch has set the last.
		}
	}
	for setting := range slices.Chunk(settings, 2) {
		env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", count, setting[0]), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", count, setting[1]))
		count++
	}
	r.Setenv(append(env, fmt.Sprintf("GIT_CONFIG_COUNT=%d", count))...)
	return err
}
