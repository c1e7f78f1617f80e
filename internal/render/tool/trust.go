package tool

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/trust"
	"github.com/sluice-run/sluice/internal/reuse"
	"github.com/sluice-run/sluice/internal/runtimes"
)

// User is a task that runs tools.
type User interface{ Tools() []*Tool }

// Access identifies everything in the configuration that decides what t runs, and with what, in a task with the container block c.
// Its name, its limits and how its findings are read are no part of that.
func (t *Tool) Access(c runtimes.Container) trust.Access {
	return trust.Access{Kind: trust.Command, Content: reuse.Digest(t.Role, t.Command, t.Init, t.Inputs, t.env, t.secrets, c.Identity())}
}

// SharesSecretsWith reports whether t, in a task with the container block own, sends secrets to the workers of the block other.
func (t *Tool) SharesSecretsWith(own, other runtimes.Container) bool {
	hasSecrets := len(t.secrets)+len(own.Secrets) > 0
	own.Secrets, other.Secrets = nil, nil
	return hasSecrets && reflect.DeepEqual(own, other)
}

// Permit returns a finding unless t may run in dir with inputs. Call it before Open, and again for any other inputs.
func (t *Tool) Permit(options Options, c runtimes.Container, inputs Inputs, dir string) error {
	if options.Trust == nil || options.IsIsolated != nil && options.IsIsolated(c) {
		return nil
	}
	access := t.Access(c)
	if why := options.Trust(access); why != nil {
		return t.notRun(c, "its command or its settings are new or changed", why)
	}
	for _, file := range t.code(inputs, dir, c.Env) {
		if why := options.Trust(trust.Access{Kind: trust.Script, Name: file.Path, Content: file.ID}); why != nil {
			return t.notRun(c, fmt.Sprintf("it may run %s, which is new or changed", file.Path), why)
		}
	}
	return nil
}

func (t *Tool) notRun(c runtimes.Container, what string, why error) finding.Finding {
	f := t.Errorf(trust.RuleCommand, "was not run: %s, and %v", what, why).Fix("Read it, and pass --trust to run it on this machine. Or pass --runtime container.")
	if len(t.secrets) > 0 || c.IsPrivileged() {
		f = f.Fix("Read it, and pass --trust to run it. A container is not enough, because the tool asks for secrets, mounts or the network.")
	}
	f.Final = true
	return f
}

// NotPermitted returns the finding if err is Permit's.
func NotPermitted(err error) (finding.Finding, bool) {
	f, isFinding := errors.AsType[finding.Finding](err)
	return f, isFinding && f.Rule == trust.RuleCommand
}
