package argocd

import (
	"cmp"
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/sluice-run/sluice/internal/apps/argoapp"
	"github.com/sluice-run/sluice/internal/apps/inventory"
	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/model/application"
)

// folders names the folder of each cluster on the branch. A cluster with no name is named after its server's URL, as that was
// spelt when it was first published, so that no other spelling moves an Application.
type folders struct {
	published func() publishedFolders
	// inFiles maps a normalized server to one of its spellings in the repository's files.
	inFiles func() map[string]string
}

type publishedFolders struct {
	applications map[application.ID]bool
	// byKey has the clusters' folders by folderKey, in order.
	byKey map[string][]string
}

func newFolders(published func() []application.ID, manifests []argoapp.Manifest) folders {
	return folders{
		published: sync.OnceValue(func() publishedFolders {
			p := publishedFolders{map[application.ID]bool{}, map[string][]string{}}
			for _, id := range published() {
				p.applications[id] = true
				if key := folderKey(id.Cluster); !slices.Contains(p.byKey[key], id.Cluster) {
					p.byKey[key] = slices.Sorted(slices.Values(append(p.byKey[key], id.Cluster)))
				}
			}
			return p
		}),
		inFiles: sync.OnceValue(func() map[string]string {
			spellings := map[string]string{}
			for _, m := range manifests {
				var app struct {
					Spec struct{ Destination application.Destination }
				}
				_ = json.Unmarshal(m.JSON, &app) // Decoding the Application reports a field of the wrong type.
				server := app.Spec.Destination.Server
				if key := application.NormalizeServer(server); spellings[key] == "" || server == key {
					spellings[key] = server
				}
			}
			return spellings
		}),
	}
}

// choose returns the folder for an Application whose destination is target, and whether that is the cluster that Argo CD runs in.
func (f folders) choose(app *application.Application, instance string, target inventory.Cluster) (folder string, isLocal bool) {
	if target.IsLocal() {
		// Earlier releases took an unusual spelling for another cluster, and what they published stays where it is.
		folder = folderName(target.Name)
		if written := cmp.Or(app.Destination.Server, target.Server); target.Object == "" && strings.TrimRight(written, "/") != inventory.LocalServer {
			folder = folderName(written)
		} else if target.Server == inventory.LocalServer {
			return cmp.Or(instance, folder), true
		}
		if f.published().applications[application.ID{Cluster: folder, Name: app.Name}] {
			return folder, false
		}
		return cmp.Or(instance, folderName(target.Name)), true
	}
	if target.Name != "" {
		return folderName(target.Name), false
	}
	server, published := application.NormalizeServer(target.Server), f.published()
	existing := slices.Concat(published.byKey[folderKey(folderName(server))], published.byKey[folderKey(folderName(withPort(server)))])
	if written := folderName(target.Server); slices.Contains(existing, written) {
		existing = slices.Insert(existing, 0, written)
	}
	if at := slices.IndexFunc(existing, func(folder string) bool {
		return published.applications[application.ID{Cluster: folder, Name: app.Name}]
	}); len(existing) > 0 {
		return existing[max(at, 0)], false
	}
	return folderName(cmp.Or(f.inFiles()[server], target.Server)), false
}

// folderKey is the same for folders whose servers differ only in case, or in a dot after the host.
func folderKey(folder string) string { return strings.ReplaceAll(strings.ToLower(folder), ".-", "-") }

// withPort spells out the default port of a normalized server.
func withPort(server string) string {
	address, err := url.Parse(server)
	if err != nil || address.Port() != "" {
		return server
	}
	address.Host += map[string]string{"https": ":443", "http": ":80"}[address.Scheme]
	return address.String()
}

var invalidInFolderName = regexp.MustCompile(`[/\\:*?"<>|~\s]+`)

// folderName turns a server's URL, or a name such as an ARN, into a valid folder name for the branch.
func folderName(cluster string) string {
	if _, address, isURL := strings.Cut(redact.URLs(cluster), "://"); isURL {
		cluster = address
	}
	return cmp.Or(strings.Trim(invalidInFolderName.ReplaceAllString(cluster, "-"), "-."), unknownCluster)
}
