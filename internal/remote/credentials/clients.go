package credentials

import (
	"cmp"
	"crypto/tls"
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"slices"
)

// Git returns git config settings, as alternating keys and values, and environment variables. Never put either on a command line.
// Key files are written to dir, which must be private and which the caller deletes.
func (c *Credential) Git(dir string) (settings, env []string, err error) {
	write := func(name, text string) string {
		name = filepath.Join(dir, name)
		err = cmp.Or(err, os.WriteFile(name, []byte(text+"\n"), 0o600))
		return name
	}
	if c.location.scheme == "ssh" {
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

	// Scope the settings to the host, so that they don't apply to a URL that insteadOf rewrites.
	section := "http." + c.location.scheme + "://" + c.location.host + "/."
	if c.HasLogin() {
		// git would send the header and the client certificate to the target of a redirect.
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

// Transport sends the login and the client certificate only to the Secret's host and to the hosts of extraURLs.
// It checks every request, so a redirect can't leak them.
func (c *Credential) Transport(extraURLs ...string) http.RoundTripper {
	t := c.transport(c.authorization(), c.location.scheme+"://"+c.location.host)
	for _, address := range extraURLs {
		if l, ok := parseLocation(address); ok {
			t.origins = append(t.origins, l.scheme+"://"+l.host)
		}
	}
	return t
}

// Registry holds the settings for an OCI registry client. The client sends the password itself when it is challenged.
type Registry struct {
	Transport          http.RoundTripper
	Username, Password string
	PlainHTTP          bool
}

// Registry returns the registry settings, which are zero if c is nil.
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
	return Registry{c.transport(header, scheme+c.location.host), c.user(), c.password, c.plainHTTP}
}

type transport struct {
	origins                  []string
	authorization            string
	authenticated, anonymous http.RoundTripper
}

func (c *Credential) transport(authorization, origin string) *transport {
	// Compression is off, as in Helm, because a .tgz from some servers would otherwise arrive unpacked.
	anonymous := &http.Transport{Proxy: http.ProxyFromEnvironment, DisableCompression: true, DisableKeepAlives: true}
	authenticated := anonymous.Clone()
	certificates, _ := c.keyPair() // Load has checked it.
	authenticated.TLSClientConfig = &tls.Config{Certificates: certificates, InsecureSkipVerify: c.insecure}
	return &transport{[]string{origin}, authorization, authenticated, anonymous}
}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	if !slices.Contains(t.origins, lowerASCII(request.URL.Scheme+"://"+request.URL.Host)) {
		return t.anonymous.RoundTrip(request)
	}
	if t.authorization != "" {
		request = request.Clone(request.Context())
		request.Header.Set("Authorization", t.authorization)
	}
	return t.authenticated.RoundTrip(request)
}

// wireCredential is the part of a Credential that a worker needs to download a chart.
type wireCredential struct {
	Secret, Scheme, Host                                     string
	Username, Password, Token, Certificate, Key, Unsupported string
	Insecure, PlainHTTP                                      bool
}

// GobEncode lets a Credential be sent to a worker. The SSH key is left out.
func (c *Credential) GobEncode() ([]byte, error) {
	return json.Marshal(wireCredential{
		c.secret, c.location.scheme, c.location.host, c.username, c.password, c.token, c.certificate, c.key, c.unsupported, c.insecure, c.plainHTTP,
	})
}

// GobDecode is the reverse of GobEncode.
func (c *Credential) GobDecode(encoded []byte) error {
	var wire wireCredential
	err := json.Unmarshal(encoded, &wire)
	*c = Credential{
		secret: wire.Secret, location: location{scheme: wire.Scheme, host: wire.Host}, insecure: wire.Insecure, plainHTTP: wire.PlainHTTP,
		login: login{username: wire.Username, password: wire.Password, token: wire.Token, certificate: wire.Certificate, key: wire.Key, unsupported: wire.Unsupported},
	}
	return err
}
