//go:build servers

package credentials_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice-run/sluice/internal/remote/credentials/credentialstest"
)

func TestGitLogsInWithAnSSHKey(t *testing.T) {
	server := credentialstest.ServeSSH(t, filepath.Join(newRepository(t), "private"))
	t.Setenv("GIT_SSH_COMMAND", "ssh -F "+os.DevNull)
	t.Setenv("SSH_AUTH_SOCK", "")
	address, key, wrongKey := server.URL, server.Key, server.WrongKey
	for want, secret := range map[string]map[string]string{
		"inside":                       {"url": address, "sshPrivateKey": strings.ReplaceAll(key, "\n", "\r\n"), "insecure": "true"},
		"Permission denied":            {"url": address, "sshPrivateKey": wrongKey, "insecure": "true"},
		"Host key verification failed": {"url": address, "sshPrivateKey": key},
	} {
		if got := fetch(t, address+"/private", secret); !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
