package seal

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"strings"
)

// KeyVariable is the environment variable that has the Key.
const KeyVariable = "SLUICE_SEALING_KEY"

// Key is a secret of the CI system. A Record made with it shows its holder whether a value has changed. The zero Key is no key.
type Key struct{ secret string }

// ParseKey returns the Key for the value of KeyVariable, which may be empty.
func ParseKey(text string) (Key, error) {
	// Anyone could test guesses of the key itself against its ID.
	const minLength = 32
	if text = strings.TrimSpace(text); text != "" && len(text) < minLength {
		return Key{}, fmt.Errorf(`%s has fewer than %d characters, so it could be guessed; make one with "openssl rand -base64 32"`, KeyVariable, minLength)
	}
	return Key{text}, nil
}

// NewKey returns a random Key, for Records that are never stored.
func NewKey() Key { return Key{rand.Text()} }

// ID identifies the Key in a Record. It is empty for no key.
func (k Key) ID() string { return k.mac("key") }

func (k Key) mac(parts ...string) string {
	if k.secret == "" {
		return ""
	}
	mac := hmac.New(sha256.New, []byte(k.secret))
	fmt.Fprintf(mac, "%q", parts)
	return fmt.Sprintf("%.16x", mac.Sum(nil))
}

// Record is what the branch's state knows of an Application's SealedSecrets. It is a stored format, and is public.
type Record struct {
	// Inputs is Request.Inputs. Key is the ID of the Key that made the HMACs.
	Inputs string `json:"inputs,omitempty"`
	Key    string `json:"key,omitempty"`
	// Certificate is a fingerprint of its public key. Regenerate is the setting of that name.
	Certificate string                 `json:"certificate"`
	Regenerate  string                 `json:"regenerate,omitempty"`
	Entries     map[string]EntryRecord `json:"entries,omitempty"`
}

// EntryRecord describes one key of a SealedSecret, or one checksum.
type EntryRecord struct {
	// Published is a digest of the ciphertext or the checksum that the record is about.
	Published string `json:"published"`
	HMAC      string `json:"hmac,omitempty"`
	Generated bool   `json:"generated,omitempty"`
}

// LacksKey reports whether the Record should be made again, so that key can tell the next change. r may be nil.
func (r *Record) LacksKey(key Key) bool { return r != nil && key.secret != "" && r.Key != key.ID() }
