package hcl

// Given is the variables whose values came from the command line or the environment.
type Given struct {
	// Values are as they were typed.
	Values map[string]string
	// Sensitive has the variables that are declared so, whether or not they were given.
	Sensitive map[string]bool
}

// Given returns them.
func (c *Config) Given() Given {
	if c.top == nil {
		return Given{}
	}
	return c.top.given
}

// Secrets has the value of each sensitive variable by name, which is empty if none was given.
func (g Given) Secrets() map[string]string {
	secrets := map[string]string{}
	for name := range g.Sensitive {
		secrets[name] = g.Values[name]
	}
	return secrets
}
