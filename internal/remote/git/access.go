package git

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/runtimes"
)

// remoteAccess holds what git in a container needs to reach one remote.
type remoteAccess struct {
	url    string
	mounts []runtimes.Mount
	// settings are git config settings, as alternating keys and values.
	settings, env []string
	secrets       []string
}

func (r *Repo) accessTo(ctx context.Context, v *containerView, isPush bool, secrets []string) (*remoteAccess, error) {
	// Both commands apply insteadOf. The second needs a remote in a config file, which a scratch repository doesn't have.
	args := []string{"ls-remote", "--get-url", Origin}
	if isPush && !r.scratch {
		args = []string{"remote", "get-url", "--push", Origin}
	}
	url, err := r.Run(ctx, args...)
	if err != nil {
		return nil, err
	}
	a := &remoteAccess{url: url}
	switch folder, isFile := strings.CutPrefix(url, "file://"); {
	case isFile || !strings.Contains(url, ":"):
		const target = "/.sluice-origin"
		a.url, a.mounts = "file://"+target, []runtimes.Mount{{Source: AbsoluteURL(r.dir, folder), Target: target, Writable: isPush}}
	case r.offline:
		return nil, ErrOffline
	case strings.HasPrefix(url, "https://") || strings.HasPrefix(url, "http://"):
		r.addHTTP(ctx, a)
	case !strings.HasPrefix(url, "git://"):
		r.addSSH(a, v)
	}
	a.settings = append(a.settings, "remote."+Origin+".url", a.url)
	for _, name := range secrets {
		value := os.Getenv(name)
		if value == "" {
			return nil, fmt.Errorf("%s, which the task's container block lists in secrets, is not set", name)
		}
		a.env, a.secrets = append(a.env, name+"="+value), append(a.secrets, value)
	}
	return a, nil
}

// addHTTP copies the host's http.* settings for the URL. Errors are ignored, because git config fails if there are none.
func (r *Repo) addHTTP(ctx context.Context, a *remoteAccess) {
	bare := redact.URLs(a.url)
	settings, _ := r.Run(ctx, "config", "--null", "--get-urlmatch", "http", bare)
	for setting := range strings.SplitSeq(settings, "\x00") {
		key, value, hasValue := strings.Cut(setting, "\n")
		if !hasValue {
			value = "true"
		}
		switch key {
		case "http.extraheader":
			a.secrets = append(a.secrets, value[strings.LastIndex(value, " ")+1:])
		case "http.sslcainfo", "http.sslcert", "http.sslkey":
			file, _ := r.Run(ctx, "config", "--type=path", "--get-urlmatch", key, bare)
			value = "/.sluice-" + key
			a.mounts = append(a.mounts, runtimes.Mount{Source: file, Target: value})
		case "http.followredirects", "http.sslverify", "http.proxy", "http.version", "http.postbuffer":
		default:
			continue
		}
		a.settings = append(a.settings, key, value)
	}
}

// addSSH passes on only a Secret's key, because there is no way to tell which of the user's keys the server wants.
func (r *Repo) addSSH(a *remoteAccess, v *containerView) {
	// ssh refuses to run as a user who has no entry in /etc/passwd.
	a.mounts = append(a.mounts, runtimes.Mount{Source: v.passwd, Target: "/etc/passwd"})
	home, _ := os.UserHomeDir()
	if known := filepath.Join(home, ".ssh", "known_hosts"); filepath.IsAbs(known) && exists(known) {
		a.mounts = append(a.mounts, runtimes.Mount{Source: known, Target: "/etc/ssh/ssh_known_hosts"})
	}
	for _, pair := range r.sshEnv {
		a.env = append(a.env, strings.Replace(pair, "="+r.dir+string(filepath.Separator), "="+containerGitDir+"/", 1))
	}
}

// addLogin asks the host's credential helpers for a login to the URL, and reports whether it got one.
func (r *Repo) addLogin(ctx context.Context, a *remoteAccess, env []string) bool {
	output, err := r.Exec(ctx, Command{Args: []string{"credential", "fill"}, Stdin: strings.NewReader("url=" + a.url + "\n\n"), Env: env})
	if err != nil {
		return false
	}
	for line := range strings.SplitSeq(output, "\n") {
		if password, ok := strings.CutPrefix(line, "password="); ok {
			a.secrets = append(a.secrets, password)
		}
	}
	a.env = append(a.env, "SLUICE_GIT_CREDENTIAL="+output)
	a.settings = append(a.settings, "credential."+a.url+".helper", `!printf '%s\n' "$SLUICE_GIT_CREDENTIAL" #`)
	return true
}

func (a *remoteAccess) environment() []string {
	env := []string{"GIT_DIR=" + containerGitDir, "LC_ALL=C", "GIT_TERMINAL_PROMPT=0", "GIT_NO_REPLACE_OBJECTS=1"}
	return slices.Concat(env, configEnv(nil, a.settings...), a.env)
}

// mask returns git's output as one line, with the secrets hidden.
func (a *remoteAccess) mask(text string) string {
	return oneLine(redact.NewValues(a.secrets...).Hide(text))
}
