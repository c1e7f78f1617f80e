package sops

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/sluice-run/sluice/internal/base/memo"
	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/yamlfile"
)

// The rules for a file that can't be decrypted here, and for one that can't be decrypted anywhere.
const (
	RuleUnread  = "sops-unread"
	RuleDamaged = "sops-damaged"
)

// Program runs sops, once for each distinct file. It is safe for concurrent use.
type Program struct {
	// Offline keeps sops from asking any key server.
	Offline bool

	files   memo.Map[[2]string, *File]
	outputs memo.Map[string, []byte]
}

// Parse is like the function Parse, but parses each file once. id identifies data.
func (p *Program) Parse(name, id string, data []byte) *File {
	if !bytes.Contains(data, []byte(yamlfile.SOPSValue)) {
		return nil
	}
	f, _ := p.files.Get([2]string{name, id}, func() (*File, error) { return Parse(name, data), nil })
	return f
}

// Decrypt returns a copy of f with its decrypted text. The error is a finding of RuleUnread or RuleDamaged, unless ctx ended.
func (p *Program) Decrypt(ctx context.Context, f *File) (*File, error) {
	key := hexDigest(string(f.format) + string(f.data))
	for {
		plain, err := p.outputs.Get(key, func() ([]byte, error) { return p.run(ctx, f) })
		if err == nil {
			return f.withPlain(plain), nil
		}
		if failure, ok := errors.AsType[finding.Finding](err); ok {
			return nil, failure.At(f.Name, 0)
		}
		// The caller that ran sops was interrupted, and may have been another.
		if p.outputs.Forget(key); ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
	}
}

const unreadPrefix = "the file is encrypted with SOPS, and can't be decrypted: "

// Unchecked turns an Unread finding into the warning of a command that goes on. Its message is the same on every machine, for waivers.
func Unchecked(unread finding.Finding) finding.Finding {
	return finding.Warningf(RuleUnread, "the file is encrypted with SOPS and was not decrypted, so placeholders were checked in place of its values").At(unread.File, 0).
		Fix("Only `sluice run` needs the key. The cause here: %s.", strings.TrimSuffix(strings.TrimPrefix(unread.Message, unreadPrefix), "."))
}

// Unread returns the finding for a file that was not decrypted.
func Unread(cause string) finding.Finding {
	return finding.Errorf(RuleUnread, unreadPrefix+"%s", cause).
		Fix("Install sops 3 and give it the key, as with SOPS_AGE_KEY or SOPS_AGE_KEY_FILE.")
}

func (p *Program) run(ctx context.Context, f *File) ([]byte, error) {
	servers := keyServers{p.Offline, cmp.Or(os.Getenv("SOPS_HC_VAULT_ALLOWLIST"), os.Getenv("VAULT_ADDR"), "none")}
	input, refusal := servers.input(f)
	// A .sops.yaml above the working folder must not change the output.
	args := []string{"--config", os.DevNull, "decrypt", "--input-type", string(f.format), "--output-type", string(f.format)}
	if runtime.GOOS != "windows" {
		// Releases before 3.10 understand only this form.
		args[2], args = "--decrypt", append(args, "/dev/stdin")
	}
	command := exec.CommandContext(ctx, "sops", args...)
	var stdout, stderr bytes.Buffer
	command.Stdin, command.Stdout, command.Stderr, command.WaitDelay = bytes.NewReader(input), &stdout, &stderr, time.Second
	// The clouds' libraries, GnuPG and age's plugins read too many variables to list.
	command.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "SLUICE_") || p.Offline && strings.HasPrefix(variable, "SOPS_KEYSERVICE=") && strings.Contains(variable, "tcp:")
	})
	command.Env = append(command.Env, "SOPS_HC_VAULT_ALLOWLIST="+servers.vaults)
	err := command.Run()
	exit, hasRun := errors.AsType[*exec.ExitError](err)
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case err == nil || errors.Is(err, exec.ErrWaitDelay):
		// gpg-agent may outlive sops, and keep its output open.
		return stdout.Bytes(), nil
	case errors.Is(err, exec.ErrNotFound):
		return nil, Unread("the program sops is not on PATH")
	case !hasRun:
		return nil, Unread(err.Error())
	}
	return nil, failure(exit.ExitCode(), redact.NewValues(os.Getenv("SOPS_AGE_KEY"), os.Getenv("VAULT_TOKEN")).Hide(stderr.String()), refusal)
}

var (
	// sops draws a box around each key's error, and ends with the same paragraph every time.
	decoration   = regexp.MustCompile(`(?m)^\s*(?:- )?\| ?|(?s:Recovery failed because.*)|Failed to get the data key required to decrypt the SOPS file\.|^Group \d+: FAILED`)
	ageKey       = regexp.MustCompile(`(?i)AGE-(SECRET-KEY|PLUGIN)-\S+`)
	keyLocations = regexp.MustCompile(`Did not find keys in locations? (?:'[^']*'(?:,? and |, )?)+`)
	badFile      = regexp.MustCompile(`(?i)metadata|unmarshal|parsing time|no keys found`)
)

// failure explains an exit status of sops. It quotes sops only if that had no key yet, since the message about a wrong MAC has
// a digest of the decrypted values.
func failure(status int, stderr, refusal string) finding.Finding {
	damaged := func(cause string) finding.Finding {
		return finding.Errorf(RuleDamaged, "the file is encrypted with SOPS, and is damaged: %s", cause).
			Fix("Restore it from git, and make the change again with `sops edit`.")
	}
	const maxLength = 600
	cause := strings.Join(strings.Fields(ageKey.ReplaceAllString(decoration.ReplaceAllString(redact.URLs(stderr), ""), redact.Mask)), " ")
	cause = keyLocations.ReplaceAllString(cause, "Found no other key")
	if len(cause) > maxLength {
		cause = strings.ToValidUTF8(cause[:maxLength], "") + "…"
	}
	switch {
	case status == 24 || status == 51 || status == 52:
		return damaged("its MAC doesn't match its values, as after an edit or a merge without sops")
	case status == 25:
		return damaged("a value was changed, added or moved without sops")
	case status == 4:
		return damaged("sops can't write it in the format that it has")
	case refusal != "" && status == 1:
		return Unread(refusal)
	case refusal != "":
		return Unread(refusal + ", and " + cause)
	case status == 1 && badFile.MatchString(cause):
		return damaged(cause)
	}
	return Unread(cmp.Or(cause, "sops failed, and gave no cause"))
}
