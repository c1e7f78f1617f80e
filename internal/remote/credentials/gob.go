package credentials

import "encoding/json"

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
