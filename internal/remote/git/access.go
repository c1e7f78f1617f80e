package git

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/runtimes"
)

// access is how a container reaches one remote.
type access struct {
	url    string
	mounts []runtimes.Mount
	// settings are git's, as keys and values in turn.
	settings, env []string
	secrets       []string
}

func (r *Repo) accessTo(ctx context.Context, v *view, isPush bool, secrets []string) (*access, error) {
	// Either way insteadOf is applied. The second needs a remote that is in a file, as a scratch repository's is not.
	args := []string{"ls-remote", "--get-url", Origin}
	if isPush && !r.scratch {
		args = []string{"remote", "get-url", "--push", Origin}
	}
	url, err := r.Run(ctx, args...)
	if err != nil {
		return nil, err
	}
	a := &access{url: url}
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

// addHTTP adds the settings that this machine's git has for the URL. git fails if there are none.
func (r *Repo) addHTTP(ctx context.Context, a *access) {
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

// addSSH adds no key but that of a Secret: nothing says which of the user's the server wants.
func (r *Repo) addSSH(a *access, v *view) {
	// ssh won't run as a user who has no name.
	a.mounts = append(a.mounts, runtimes.Mount{Source: v.users, Target: "/etc/passwd"})
	home, _ := os.UserHomeDir()
	if known := filepath.Join(home, ".ssh", "known_hosts"); filepath.IsAbs(known) && exists(known) {
		a.mounts = append(a.mounts, runtimes.Mount{Source: known, Target: "/etc/ssh/ssh_known_hosts"})
	}
	for _, pair := range r.sshEnv {
		a.env = append(a.env, strings.Replace(pair, "="+r.dir+string(filepath.Separator), "="+containedRepo+"/", 1))
	}
}

// addLogin reports whether this machine's git has a login for the URL.
func (r *Repo) addLogin(ctx context.Context, a *access, env []string) bool {
	answer, err := r.Exec(ctx, Command{Args: []string{"credential", "fill"}, Stdin: strings.NewReader("url=" + a.url + "\n\n"), Env: env})
	if err != nil {
		return false
	}
	for line := range strings.SplitSeq(answer, "\n") {
		if password, ok := strings.CutPrefix(line, "password="); ok {
			a.secrets = append(a.secrets, password)
		}
	}
	a.env = append(a.env, "SLUICE_GIT_CREDENTIAL="+answer)
	a.settings = append(a.settings, "credential."+a.url+".helper", `!printf '%s\n' "$SLUICE_GIT_CREDENTIAL" #`)
	return true
}

func (a *access) environment() []string {
	env := []string{"GIT_DIR=" + containedRepo, "LC_ALL=C", "GIT_TERMINAL_PROMPT=0", "GIT_NO_REPLACE_OBJECTS=1", "GIT_CONFIG_COUNT=" + strconv.Itoa(len(a.settings)/2)}
	for i := range len(a.settings) / 2 {
		env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", i, a.settings[2*i]), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i, a.settings[2*i+1]))
	}
	return append(env, a.env...)
}

// mask makes one line of what git said, without the secrets.
func (a *access) mask(text string) string {
	return strings.Join(strings.Fields(redact.URLs(redact.NewValues(a.secrets...).Hide(text))), " ")
}
