package tool

import (
	"errors"
	"testing"

	"github.com/sluice-run/sluice/internal/model/trust"
	"github.com/sluice-run/sluice/internal/runtimes"
)

func TestPermit(t *testing.T) {
	merged := Tool{Name: "task.lint", Command: []string{"lint"}, Role: "gate"}
	options := Options{Trust: func(a trust.Access) error {
		if a != merged.Access(runtimes.Container{}) {
			return errors.New("it is not merged")
		}
		return nil
	}}
	for name, c := range map[string]struct {
		change     func(*Tool, *runtimes.Container)
		isolated   bool
		wantRefuse bool
	}{
		"name and limits": {change: func(t *Tool, c *runtimes.Container) { t.Name, c.Memory = "task.other", 1<<30 }},
		"command":         {change: func(t *Tool, _ *runtimes.Container) { t.Command = []string{"lint", "--fix"} }, wantRefuse: true},
		"init":            {change: func(t *Tool, _ *runtimes.Container) { t.Init = []string{"other"} }, wantRefuse: true},
		"role":            {change: func(t *Tool, _ *runtimes.Container) { t.Role = "transformer" }, wantRefuse: true},
		"inputs":          {change: func(t *Tool, _ *runtimes.Container) { t.Inputs = []string{"."} }, wantRefuse: true},
		"env":             {change: func(t *Tool, _ *runtimes.Container) { t.env = map[string]string{"A": "b"} }, wantRefuse: true},
		"secrets":         {change: func(t *Tool, _ *runtimes.Container) { t.secrets = []string{"A"} }, wantRefuse: true},
		"block's secrets": {change: func(_ *Tool, c *runtimes.Container) { c.Secrets = []string{"A"} }, wantRefuse: true},
		"block's image":   {change: func(_ *Tool, c *runtimes.Container) { c.Image = "other" }, wantRefuse: true},
		"in a container":  {change: func(t *Tool, _ *runtimes.Container) { t.Command = []string{"other"} }, isolated: true},
	} {
		proposed, container := merged, runtimes.Container{}
		c.change(&proposed, &container)
		options.IsIsolated = func(runtimes.Container) bool { return c.isolated }
		if _, isRefused := NotPermitted(proposed.Permit(options, container, Inputs{}, ".")); isRefused != c.wantRefuse {
			t.Errorf("%s: refused is %v", name, isRefused)
		}
	}
}

func TestSharesSecretsWith(t *testing.T) {
	plain, other := runtimes.Container{}, runtimes.Container{Image: "other"}
	withSecret := &Tool{secrets: []string{"A"}}
	if !withSecret.SharesSecretsWith(plain, plain) || !(&Tool{}).SharesSecretsWith(runtimes.Container{Secrets: []string{"A"}}, plain) {
		t.Error("blocks that differ only in secrets share workers")
	}
	if withSecret.SharesSecretsWith(other, plain) || (&Tool{}).SharesSecretsWith(plain, plain) {
		t.Error("no secret reaches these workers")
	}
}
