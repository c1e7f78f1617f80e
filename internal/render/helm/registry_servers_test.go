//go:build servers

package helm

import (
	"crypto/tls"
	"net/http"
	"os"
	"testing"

	"helm.sh/helm/v3/pkg/registry"

	"github.com/sluice-run/sluice/internal/remote/credentials/credentialstest"
	"github.com/sluice-run/sluice/internal/reuse"
	"github.com/sluice-run/sluice/internal/reuse/cache"
)

func TestDownloadFromARealRegistry(t *testing.T) {
	host := credentialstest.StartRegistry(t)
	anonymous := isolatedPacker(t, cache.Folder{}, reuse.Empty())
	pusher, err := registry.NewClient(registry.ClientOptBasicAuth("ci", "hunter2"), registry.ClientOptCredentialsFile(os.Getenv("HELM_REGISTRY_CONFIG")),
		registry.ClientOptHTTPClient(&http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}))
	if err != nil {
		t.Fatal(err)
	}
	digests := map[string]string{}
	for tag, version := range map[string]string{"1.0.0": "1.0.0", "1.2.0+build.7": "1.2.0+build.7", "2.0.0": "2.0.0", "stable": "1.5.0"} {
		pushed, err := pusher.Push(archiveOf(version), host+"/team/charts/db:"+tag, registry.PushOptStrictMode(false))
		if err != nil {
			t.Fatal(err)
		}
		digests[tag] = pushed.Manifest.Digest
	}
	db := func(version string) Remote {
		return Remote{Repository: host + "/team/charts", Name: "db", Version: version, IsSource: true}
	}
	expectOutcome(t, anonymous, db("1.0.0"), "certificate")

	with := func(password string) *Packer {
		p := isolatedPacker(t, cache.Folder{}, reuse.Empty())
		p.Credentials = credentialstest.Set(t, map[string]string{"url": host + "/team", "enableOCI": "true", "insecure": "true", "username": "ci", "password": password})
		return p
	}
	expectOutcome(t, with("hunter2-or-so"), db("1.0.0"), `with the Secret "private"`)
	p := with("hunter2")
	expectOutcome(t, p, db("1.0.0"), "db-1.0.0")
	expectOutcome(t, p, db("^1"), "db-1.2.0+build.7")
	expectOutcome(t, p, db(digests["1.0.0"]), "db-1.0.0")
	expectOutcome(t, p, db("stable"), "db-1.5.0")
	if exact, err := p.Resolve(db("stable"), 0); exact.Version != digests["stable"] {
		t.Errorf("a tag that can move resolves to %q, %v", exact.Version, err)
	}
	expectOutcome(t, p, db("1.0.1"), "can't get chart db 1.0.1 from "+host+"/team/charts")
	expectOutcome(t, p, Remote{Repository: "oci://" + host + "/team/", Name: "charts/db", Version: "*"}, "db-2.0.0")
}
