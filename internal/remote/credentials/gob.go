package credentials

import "encoding/json"

// crossing is the part of a Credential that a worker needs to download a chart.
type crossing struct {
	Secret, Scheme, Host                                     string
	Username, Password, Token, Certificate, Key, Unsupported string
	Insecure, PlainHTTP                                      bool
}

// GobEncode lets a Credential cross with a unit of work. Its SSH key stays behind.
func (c *Credential) GobEncode() ([]byte, error) {
	return json.Marshal(crossing{
		c.secret, c.place.scheme, c.place.host, c.username, c.password, c.token, c.certificate, c.key, c.unsupported, c.insecure, c.plainHTTP,
	})
}

// GobDecode is the reverse of GobEncode.
func (c *Credential) GobDecode(encoded []byte) error {
	var x crossing
	err := json.Unmarshal(encoded, &x)
	*c = Credential{
		secret: x.Secret, place: place{scheme: x.Scheme, host: x.Host}, insecure: x.Insecure, plainHTTP: x.PlainHTTP,
		login: login{username: x.Username, password: x.Password, token: x.Token, certificate: x.Certificate, key: x.Key, unsupported: x.Unsupported},
	}
	return err
}
