package credentials

import (
	"cmp"
	"crypto/tls"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Git returns git's settings, as keys and values in turn, and its environment. Neither is for a command line.
// Keys are written into dir, which must be private and which the caller deletes.
func (c *Credential) Git(dir string) (settings, env []string, err error) {
	write := func(name, text string) string {
		name = filepath.Join(dir, name)
		err = cmp.Or(err, os.WriteFile(name, []byte(text+"\n"), 0o600))
		return name
	}
	if c.place.scheme == "ssh" {
		command := cmp.Or(os.Getenv("GIT_SSH_COMMAND"), "ssh")
		if c.sshKey != "" {
			command += ` -i "$SLUICE_SSH_KEY_FILE" -o IdentitiesOnly=yes -o BatchMode=yes`
			env = append(env, "SLUICE_SSH_KEY_FILE="+write("ssh-key", c.sshKey))
		}
		if c.insecure {
			command += " -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null"
		}
		if c.sshKey != "" || c.insecure {
			env = append(env, "GIT_SSH_COMMAND="+command)
		}
		return nil, env, err
	}

	// Named for the host, a setting doesn't follow a URL that insteadOf rewrites.
	section := "http." + c.place.scheme + "://" + c.place.host + "/."
	if c.HasLogin() {
		// git would take the header and the certificate along to wherever it is sent.
		settings = append(settings, section+"followRedirects", "false")
	}
	if header := c.authorization(); header != "" {
		settings = append(settings, section+"extraHeader", "Authorization: "+header)
	}
	if c.certificate != "" {
		settings = append(settings, section+"sslCert", write("client.crt", c.certificate), section+"sslKey", write("client.key", c.key))
	}
	if c.insecure {
		settings = append(settings, section+"sslVerify", "false")
	}
	return settings, nil, err
}

// Transport gives the login and the certificate to the Secret's own host, and to those of alsoFor.
// It decides at each request, so a redirect takes nothing along.
func (c *Credential) Transport(alsoFor ...string) http.RoundTripper {
	t := c.transport(c.authorization(), c.place.scheme+"://"+c.place.host)
	for _, address := range alsoFor {
		if p, ok := parsePlace(address); ok {
			t.origins = append(t.origins, p.scheme+"://"+p.host)
		}
	}
	return t
}

// Registry is how to reach an OCI registry. Its client sends the password itself, when it is challenged.
type Registry struct {
	Transport          http.RoundTripper
	Username, Password string
	PlainHTTP          bool
}

// Registry returns the zero Registry for a nil Credential.
func (c *Credential) Registry() Registry {
	if c == nil {
		return Registry{}
	}
	header, scheme := "", "https://"
	if c.token != "" {
		header = c.authorization()
	}
	if c.plainHTTP {
		scheme = "http://"
	}
	return Registry{c.transport(header, scheme+c.place.host), c.user(), c.password, c.plainHTTP}
}

type transport struct {
	origins         []string
	authorization   string
	private, public http.RoundTripper
}

func (c *Credential) transport(authorization, origin string) *transport {
	// Helm asks for no compression, since some servers would unpack a .tgz.
	public := &http.Transport{Proxy: http.ProxyFromEnvironment, DisableCompression: true, DisableKeepAlives: true}
	private := public.Clone()
	certificates, _ := c.keyPair() // Load has checked it.
	private.TLSClientConfig = &tls.Config{Certificates: certificates, InsecureSkipVerify: c.insecure}
	return &transport{[]string{origin}, authorization, private, public}
}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	if !slices.Contains(t.origins, strings.ToLower(request.URL.Scheme+"://"+request.URL.Host)) {
		return t.public.RoundTrip(request)
	}
	if t.authorization != "" {
		request = request.Clone(request.Context())
		request.Header.Set("Authorization", t.authorization)
	}
	return t.private.RoundTrip(request)
}
