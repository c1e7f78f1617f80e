package redact

import (
	"strings"
	"testing"
)

func TestKeyNames(t *testing.T) {
	for want, keys := range map[string]string{
		"secret credential":       "password DB_PASSWORD2 PASSWORD_2 DBPASS clientSecret APIKey api-key token.txt auth.passPhrase",
		"secret credential vague": "secret tlsSecret secret_id useToken tls.key",
		"credential":              "salt bindpw SECRET_KEY_BASE",
		"credential vague":        "auth key cookie",
		"public":                  "username DB_HOST client-id token-url passwordFile secretName TZ publicKey",
		"":                        "value dsn API bypass proxy_pass transport",
		"vague":                   "existingSecret auth.existingSecret imagePullSecrets passwordKey",
	} {
		for key := range strings.FieldsSeq(keys) {
			var got []string
			for i, is := range []bool{IsSecretKey(key), IsCredentialKey(key), IsVagueKey(key) && !IsPublicKey(key), IsPublicKey(key)} {
				if is {
					got = append(got, [...]string{"secret", "credential", "vague", "public"}[i])
				}
			}
			if strings.Join(got, " ") != want {
				t.Errorf("%s: got %q, want %q", key, got, want)
			}
		}
	}
}
