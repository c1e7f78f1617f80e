package source

import (
	"bytes"
	"path"

	"github.com/sluice-run/sluice/internal/model/finding"
)

// RuleEncrypted is the rule for an encrypted file whose content is needed.
const RuleEncrypted = "source-encrypted"

// EncryptedRemedy is the remedy for a finding of RuleEncrypted.
const EncryptedRemedy = "Sluice decrypts only values files and KSOPS files that SOPS encrypted. Make it one of those, move its secrets to a SealedSecret, SopsSecret or ExternalSecret, or leave it out of the source."

const (
	gitCrypt = "git-crypt"
	// transcrypt stores the output of `openssl enc -a`.
	openSSL = "transcrypt or OpenSSL"
)

// Encryption names the tool that encrypted the whole of data, or returns "".
func Encryption(data []byte) string {
	for {
		data = bytes.TrimLeft(data, "\ufeff \t\r\n")
		// The header may follow comments and a document's start marker.
		line, rest, _ := bytes.Cut(data, []byte("\n"))
		if tool := toolOfHeader(line); tool != "" || !bytes.HasPrefix(line, []byte("#")) && string(bytes.TrimSpace(line)) != "---" {
			return tool
		}
		data = rest
	}
}

func toolOfHeader(data []byte) string {
	for _, format := range [...]struct{ header, tool string }{
		{"\x00GITCRYPT", gitCrypt},
		{"U2FsdGVkX1", openSSL},
		{"Salted__", "OpenSSL"},
		{"age-encryption.org/v", "age"},
		{"-----BEGIN AGE ENCRYPTED FILE-----", "age"},
		{"-----BEGIN PGP MESSAGE-----", "PGP"},
		{"$ANSIBLE_VAULT;", "Ansible Vault"},
		{"# STRONGBOX ENCRYPTED RESOURCE", "Strongbox"},
	} {
		if bytes.HasPrefix(data, []byte(format.header)) {
			return format.tool
		}
	}
	return ""
}

// checkFilter fails if a git filter encrypted the file. Its author sees plain text, so the ciphertext is never what they meant.
// Other encrypted files may be meant as they are: as data for a Pod that decrypts it, for example.
func (r *Reader) checkFilter(file Content) error {
	tool := Encryption(file.Data)
	if tool == openSSL && r.usesTranscrypt(file.Path) {
		tool = "transcrypt"
	} else if tool != gitCrypt {
		return nil
	}
	return finding.Errorf(RuleEncrypted, "is encrypted with %s", tool).Fix(EncryptedRemedy)
}

func (r *Reader) usesTranscrypt(name string) bool {
	for dir := path.Dir(name); ; dir = path.Dir(dir) {
		if attributes, _ := r.ReadStored(path.Join(dir, ".gitattributes")); bytes.Contains(attributes.Data, []byte("filter=crypt")) {
			return true
		}
		if dir == "." {
			return false
		}
	}
}
