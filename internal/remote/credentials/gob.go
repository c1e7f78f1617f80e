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
	var x wireCredential
	err := json.Unmarshal(encoded, &x)
	*c = Credential{
		secret: x.Secret, location: location{scheme: x.Scheme, host: x.Host}, insecure: x.Insecure, plainHTTP: x.PlainHTTP,
		login: login{username: x.Username, password: x.Password, token: x.Token, certificate: x.Certificate, key: x.Key, unsupported: x.Unsupported},
	}
	return err
}
