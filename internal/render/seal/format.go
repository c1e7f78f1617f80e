package seal

import (
	"cmp"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"errors"
	"maps"
	"strings"

	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/secret"
)

// scope says under which names and namespaces the controller unseals a SealedSecret.
type scope string

const (
	strict        scope = "strict"
	namespaceWide scope = "namespace-wide"
	clusterWide   scope = "cluster-wide"

	annotationPrefix = "sealedsecrets.bitnami.com/"
)

// label is what the ciphertext is bound to.
func (s scope) label(namespace, name string) string {
	switch s {
	case clusterWide:
		return ""
	case namespaceWide:
		return namespace
	}
	return namespace + "/" + name
}

// scopeOf returns the scope that annotations ask for, or else fallback.
func scopeOf(annotations map[string]string, fallback scope) scope {
	for _, s := range []scope{clusterWide, namespaceWide} {
		if annotations[annotationPrefix+string(s)] == "true" {
			return s
		}
	}
	return fallback
}

// encrypt returns one entry of spec.encryptedData: the value under a new AES key, after that key under the controller's RSA key.
func (t *Target) encrypt(label string, value []byte) (string, error) {
	sessionKey := make([]byte, 32)
	_, _ = rand.Read(sessionKey) // It never fails.
	wrapped, err := rsa.EncryptOAEP(sha256.New(), rand.Reader, t.publicKey, sessionKey, []byte(label))
	if err != nil {
		return "", err
	}
	block, err := aes.NewCipher(sessionKey)
	if err != nil {
		return "", err
	}
	gcm, err := cipher.NewGCM(block)
	if err != nil {
		return "", err
	}
	out := append(binary.BigEndian.AppendUint16(nil, uint16(len(wrapped))), wrapped...)
	// The format has no nonce, because each session key is used once.
	return base64.StdEncoding.EncodeToString(gcm.Seal(out, make([]byte, gcm.NonceSize()), value, nil)), nil
}

// CanSeal reports whether d is a Secret with values. One that a plugin fills at sync time must stay readable to the plugin.
func CanSeal(d *manifest.Document) bool { return secret.HasData(d) && !secret.HasPlaceholder(d) }

func isSealedSecret(d *manifest.Document) bool {
	return d.Kind == "SealedSecret" && d.Group() == "bitnami.com"
}

type metadata struct {
	Labels, Annotations map[string]string
	Finalizers          []string
}

// plainSecret is the part of a Secret that a SealedSecret can have.
type plainSecret struct {
	Metadata  metadata
	Type      string
	Immutable bool
	// Data includes stringData, as after the API server has stored it.
	Data       map[string][]byte
	StringData map[string]string
}

func parseSecret(d *manifest.Document) (s plainSecret, _ error) {
	// The decoder's error might quote a value.
	if json.Unmarshal(d.JSON, &s) != nil {
		return s, errors.New("an entry of data is not base64, or a field has the wrong type")
	}
	if s.Data == nil {
		s.Data = map[string][]byte{}
	}
	for key, value := range s.StringData {
		s.Data[key] = []byte(value)
	}
	return s, nil
}

// sealedSecret is the part of a published SealedSecret that a later run needs.
type sealedSecret struct {
	Metadata metadata
	Spec     struct {
		EncryptedData map[string]string
		Template      struct {
			Type      string
			Immutable bool
		}
	}
}

// newSealedSecret returns the fields of the SealedSecret for a Secret, with no entries yet.
func newSealedSecret(namespace, name string, s plainSecret, sealedFor scope) map[string]any {
	annotations := map[string]string{}
	maps.Copy(annotations, s.Metadata.Annotations)
	// kubectl and kubecfg keep a copy of the whole Secret there.
	maps.DeleteFunc(annotations, func(key, _ string) bool { return strings.HasSuffix(key, "/last-applied-configuration") })
	if sealedFor != strict {
		annotations[annotationPrefix+string(sealedFor)] = "true"
	}
	// Argo CD applies the SealedSecret, so that has the hooks and waves. It must not take the controller's Secret for a hook.
	own := newMetadata(namespace, name, metadata{Labels: s.Metadata.Labels, Annotations: annotations})
	maps.DeleteFunc(annotations, func(key, _ string) bool {
		return strings.HasPrefix(key, "helm.sh/hook") || strings.HasPrefix(key, "argocd.argoproj.io/hook")
	})
	s.Metadata.Annotations = annotations
	template := map[string]any{"metadata": newMetadata(namespace, name, s.Metadata), "type": cmp.Or(s.Type, "Opaque")}
	if s.Immutable {
		template["immutable"] = true
	}
	return map[string]any{
		"apiVersion": "bitnami.com/v1alpha1", "kind": "SealedSecret", "metadata": own,
		"spec": map[string]any{"encryptedData": map[string]any{}, "template": template},
	}
}

func newMetadata(namespace, name string, m metadata) map[string]any {
	fields := map[string]any{"name": name}
	if namespace != "" {
		fields["namespace"] = namespace
	}
	for field, entries := range map[string]map[string]string{"labels": m.Labels, "annotations": m.Annotations} {
		copied := map[string]any{}
		for key, value := range entries {
			copied[key], fields[field] = value, copied
		}
	}
	var finalizers []any
	for _, finalizer := range m.Finalizers {
		finalizers = append(finalizers, finalizer)
		fields["finalizers"] = finalizers
	}
	return fields
}

// encryptedData returns the entries of a SealedSecret that newSealedSecret made.
func encryptedData(fields map[string]any) map[string]any {
	spec, _ := fields["spec"].(map[string]any)
	entries, _ := spec["encryptedData"].(map[string]any)
	return entries
}
