package yamlfile

import (
	"fmt"
	"strings"
	"testing"
)

func TestCheckReadable(t *testing.T) {
	const (
		value = "ENC[AES256_GCM,data:YQ==,iv:YQ==,tag:YQ==,type:str]"
		sops  = "sops:\n  mac: " + value + "\n"
	)
	for text, want := range map[string]string{
		"a: " + value + "\n" + sops:                                           "f:2: the file is encrypted with SOPS",
		"a: 1\r\n---\r\nkind: " + value + "\r\n" + sops:                       "f:4: the file is encrypted with SOPS",
		`{"a": "` + value + `", "sops": {"mac": "x"}}`:                        "SOPS",
		"{\n\t\"data\": \"" + value + "\",\n\t\"sops\": {}}":                  "SOPS",
		"A=" + value + "\nsops_mac=" + value + "\n":                           "SOPS",
		"\x00GITCRYPT\x00abc":                                                 "git-crypt",
		"U2FsdGVkX18AAAA\n":                                                   "transcrypt",
		"age-encryption.org/v1\n-> X25519":                                    "with age",
		"-----BEGIN AGE ENCRYPTED FILE-----\n":                                "with age",
		"\ufeff\n-----BEGIN PGP MESSAGE-----\r\n":                             "PGP",
		"\x85\x01\x0c\x03\xff":                                                "PGP",
		"$ANSIBLE_VAULT;1.1;AES256\n6162":                                     "Ansible Vault",
		"a:\n  b: !vault |\n    $ANSIBLE_VAULT;1.1;AES256":                    "f:2: the file is encrypted with Ansible Vault",
		"version https://git-lfs.github.com/spec/v1\nsize":                    "Git LFS pointer",
		"a\x00:\x00 \x001\x00":                                                "UTF-16",
		"\xff\xfe\x00\x00a\x00\x00\x00":                                       "binary",
		"\x1f\x8b\x08\x00":                                                    "binary",
		"":                                                                    "",
		"\xff\xfea\x00:\x00 \x001\x00":                                        "",
		"a: caf\xe9\n":                                                        "",
		"kind: SopsSecret\na: " + value + "\n" + sops:                         "",
		"sops: {enabled: true, version: 3}\n# " + value:                       "",
		"file: |\n  a: " + value + "\n  sops:\n    mac: x":                    "",
		"file: |\n  A=" + value + "\n  sops_mac=" + value:                     "",
		"file: |\n  b: !vault |\n    $ANSIBLE_VAULT;1.1":                      "",
		"key: |\n  -----BEGIN PGP MESSAGE-----\n":                             "",
		"extra:\n- kind: SopsSecret\n  sops: {mac: '" + value + "'}\nb: true": "",
	} {
		if err := CheckReadable("f", []byte(text)); (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}
