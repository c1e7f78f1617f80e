package helm

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/Masterminds/semver/v3"
	"helm.sh/helm/v3/pkg/registry"
	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"
	logins "oras.land/oras-go/v2/registry/remote/credentials"

	"github.com/sluice-run/sluice/internal/remote/download"
	"github.com/sluice-run/sluice/internal/remote/git"
)

// registryClient reads one chart of an OCI registry.
type registryClient struct {
	*registry.Client
	// reference is the chart's address, without a scheme or a tag.
	reference string
	http      *http.Client
	plainHTTP bool
	// login is empty if the logins that Helm has recorded apply.
	login auth.Credential
}

// withRegistry calls use with a registry client. The client uses HTTPS, unless the registry's Secret asks for plain HTTP or the registry is
// on this machine and doesn't support HTTPS.
func withRegistry[T any](c *repoClient, use func(registryClient) (T, error)) (T, error) {
	access := c.secret.Registry()
	r := registryClient{
		reference: strings.TrimPrefix(strings.TrimRight(c.entry.URL, "/"), registry.OCIScheme+"://") + "/" + c.Name,
		http:      download.Client(c.lifetime, access.Transport, maxArchiveMiB), login: c.login,
	}
	if access.Password != "" {
		r.login = auth.Credential{Username: access.Username, Password: access.Password}
	}
	try := func(plainHTTP bool) (none T, err error) {
		options := []registry.ClientOption{
			registry.ClientOptCredentialsFile(c.settings().RegistryConfig), registry.ClientOptHTTPClient(r.http), registry.ClientOptWriter(io.Discard),
		}
		if r.login.Password != "" {
			options = append(options, registry.ClientOptBasicAuth(r.login.Username, r.login.Password))
		}
		if r.plainHTTP = plainHTTP; plainHTTP {
			options = append(options, registry.ClientOptPlainHTTP())
		}
		if r.Client, err = registry.NewClient(options...); err != nil {
			return none, err
		}
		return use(r)
	}
	if !access.PlainHTTP {
		if result, err := try(false); !errors.Is(err, http.ErrSchemeMismatch) || !isLoopback(c.entry.URL) {
			return result, err
		}
	}
	return try(true)
}

func isLoopback(address string) bool {
	parsed, err := url.Parse(address)
	return err == nil && (parsed.Hostname() == "localhost" || net.ParseIP(parsed.Hostname()).IsLoopback())
}

func (c *repoClient) pull(r registryClient) ([]byte, error) {
	separator := ":"
	if isDigest(c.Version) {
		separator = "@"
	}
	pulled, err := r.Pull(r.reference + separator + c.Version)
	if err != nil {
		return nil, err
	}
	return pulled.Chart.Data, nil
}

func (c *repoClient) newestInRegistry(r registryClient) (string, error) {
	_, notRange := semver.NewConstraint(c.Version)
	switch {
	case c.IsSource && git.IsRange(c.Version):
		tags, err := c.allTags(r)
		if highest := git.Highest(c.Version, tags); err != nil || highest != "" {
			return highest, err
		}
		return "", fmt.Errorf("none of the %d tags is in that range", len(tags))
	case !c.IsSource && (notRange == nil || c.Version == ""):
		tags, err := r.Tags(r.reference)
		if err != nil {
			return "", err
		}
		return registry.GetTagMatchingVersionOrConstraint(tags, c.Version)
	}
	// The client's Resolve doesn't log in.
	pulled, err := r.Pull(r.reference + ":" + c.Version)
	if err != nil {
		return "", err
	}
	return pulled.Manifest.Digest, nil
}

// allTags lists the chart's tags, with + for each _. Helm's client lists only those that are strict versions.
func (c *repoClient) allTags(r registryClient) (tags []string, err error) {
	repository, err := remote.NewRepository(r.reference)
	if err != nil {
		return nil, err
	}
	repository.PlainHTTP = r.plainHTTP
	repository.Client = &auth.Client{Client: r.http, Credential: func(ctx context.Context, _ string) (auth.Credential, error) {
		if r.login != auth.EmptyCredential {
			return r.login, nil
		}
		return c.recordedLogin(ctx)
	}}
	err = repository.Tags(c.lifetime, "", func(page []string) error {
		for _, tag := range page {
			tags = append(tags, strings.ReplaceAll(tag, "_", "+"))
		}
		return nil
	})
	return tags, err
}

// recordedLogin looks for a login where Helm does: in Helm's registry config first, and then in Docker's.
func (c *repoClient) recordedLogin(ctx context.Context) (auth.Credential, error) {
	address, urlErr := url.Parse(c.entry.URL)
	helmStore, helmErr := logins.NewStore(c.settings().RegistryConfig, logins.StoreOptions{})
	dockerStore, dockerErr := logins.NewStoreFromDocker(logins.StoreOptions{})
	if err := errors.Join(urlErr, helmErr, dockerErr); err != nil {
		return auth.EmptyCredential, err
	}
	return logins.Credential(logins.NewStoreWithFallbacks(helmStore, dockerStore))(ctx, address.Host)
}
