package git

import (
	"errors"
	"slices"

	"github.com/sluice-run/sluice/internal/remote/credentials"
)

// Authenticate makes a Scratch repository log in to its origin with c, unless c is nil. It is not safe for concurrent use.
func (r *Repo) Authenticate(c *credentials.Credential) error {
	if c == nil {
		return nil
	}
	if !r.scratch {
		return errors.New("keys are written only into a temporary repository")
	}
	settings, env, err := c.Git(r.dir)
	r.sshEnv = slices.Clone(env)
	r.Setenv(append(env, configEnv(r.env, settings...)...)...)
	return err
}
