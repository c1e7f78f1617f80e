package credentials

import (
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/yamlfile"
)

const (
	ruleFile  = "credentials-file"
	typeLabel = "argocd.argoproj.io/secret-type"
	sizeLimit = 16 << 20
)

// Load reads Secrets from a local file. It reads the file once, so a pipe works. An error is a finding and never quotes a value.
func Load(path string) (*Set, error) {
	text, err := readText(path)
	if err != nil {
		return nil, finding.Errorf(ruleFile, "the credentials can't be read: %v", err).Fix("Correct the path in the variable \"credentials\".")
	}
	parts, err := yamlfile.Parts(path, text)
	if err != nil {
		return nil, err
	}
	s := &Set{}
	for _, part := range parts {
		object, err := part.Map(path)
		if err != nil {
			return nil, err
		}
		if at, err := s.add(object, yamlfile.RootNode(part.Text)); err != nil {
			return nil, finding.From(err, ruleFile).At(path, part.LinesBefore+at.Line())
		}
	}
	if len(s.repositories)+len(s.templates) == 0 {
		return nil, finding.Errorf(ruleFile, "the file has no Secret labelled %s: repository, or repo-creds", typeLabel).At(path, 0).
			Fix("Export them with kubectl get secrets -n argocd -l '%s in (repository,repo-creds)' -o yaml.", typeLabel)
	}
	return s, nil
}

func readText(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	// PowerShell's > writes UTF-16.
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), sizeLimit+1))
	if len(text) > sizeLimit {
		return nil, fmt.Errorf("%s is over %d MiB", path, sizeLimit>>20)
	}
	return text, err
}

// add adds an object or a list of objects. With an error, it returns the position of the invalid object.
func (s *Set) add(object map[string]any, at yamlfile.Node) (yamlfile.Node, error) {
	items, _ := object["items"].([]any)
	for i, item := range items {
		inner, _ := item.(map[string]any)
		if at, err := s.add(inner, at.At("items", strconv.Itoa(i))); err != nil {
			return at, err
		}
	}
	if object["sops"] != nil || object["kind"] == "SealedSecret" {
		return at, finding.Errorf(ruleFile, "the Secret is encrypted").Fix("Decrypt it first. To keep the plain text off the disk, pass it through a pipe.")
	}
	role := yamlfile.MapAt(object, "metadata", "labels")[typeLabel]
	if object["kind"] != "Secret" || role != "repository" && role != "repo-creds" {
		return at, nil
	}
	name, _ := yamlfile.MapAt(object, "metadata")["name"].(string)
	c, err := decode(name, object)
	switch {
	case err != nil:
		return at, finding.Errorf(ruleFile, "in the Secret %q, %v", name, err).Fix("Correct it; docs/credentials.md lists the keys.")
	case role == "repository":
		s.repositories = append(s.repositories, c)
	default:
		s.templates = append(s.templates, c)
	}
	return at, nil
}

// entries merges data and stringData, as the API server does.
func entries(secret map[string]any) (map[string]string, error) {
	all := map[string]string{}
	for _, field := range []string{"data", "stringData"} {
		for key, value := range yamlfile.MapAt(secret, field) {
			text, isText := value.(string)
			if !isText && value != nil {
				return nil, fmt.Errorf("%s.%s is %s, and must be quoted", field, key, yamlfile.Describe(value))
			}
			if field == "data" {
				decoded, err := base64.StdEncoding.DecodeString(text)
				if err != nil {
					return nil, fmt.Errorf("data.%s is not base64", key)
				}
				text = string(decoded)
			}
			// echo and YAML's | both add a newline.
			all[key] = strings.TrimRight(strings.ReplaceAll(text, "\r\n", "\n"), "\n")
		}
	}
	return all, nil
}

func decode(name string, secret map[string]any) (*Credential, error) {
	data, err := entries(secret)
	if err != nil {
		return nil, err
	}
	c := &Credential{secret: name, alias: data["name"], project: data["project"], url: data["url"], login: login{
		username: data["username"], password: data["password"], token: data["bearerToken"],
		sshKey: data["sshPrivateKey"], certificate: data["tlsClientCertData"], key: data["tlsClientCertKey"],
	}}
	var ok, ignoreHostKey, workloadIdentity bool
	if c.location, ok = parseLocation(c.url); !ok {
		return nil, errors.New("url is missing, or names no host")
	}
	for key, flag := range map[string]*bool{
		"insecure": &c.insecure, "insecureIgnoreHostKey": &ignoreHostKey, "insecureOCIForceHttp": &c.plainHTTP, "useAzureWorkloadIdentity": &workloadIdentity,
	} {
		if *flag, err = strconv.ParseBool(data[key]); err != nil && data[key] != "" {
			return nil, fmt.Errorf(`%s is neither "true" nor "false"`, key)
		}
	}
	c.insecure = c.insecure || ignoreHostKey
	switch {
	case data["githubAppPrivateKey"] != "":
		c.unsupported = "a GitHub App's key"
	case data["gcpServiceAccountKey"] != "":
		c.unsupported = "a Google service account's key"
	case workloadIdentity || data["azureServicePrincipalClientSecret"] != "":
		c.unsupported = "an Azure identity"
	}
	if strings.ContainsAny(c.token, "\r\n\x00") {
		return nil, errors.New("bearerToken has more than one line")
	}
	if _, err := c.keyPair(); err != nil {
		return nil, errors.New("tlsClientCertData and tlsClientCertKey are not a certificate and its key, in PEM")
	}
	return c, nil
}

func (c *Credential) keyPair() ([]tls.Certificate, error) {
	if c.certificate == "" && c.key == "" {
		return nil, nil
	}
	pair, err := tls.X509KeyPair([]byte(c.certificate), []byte(c.key))
	return []tls.Certificate{pair}, err
}
