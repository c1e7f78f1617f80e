package hcl

// Given holds the variable values that were set by --var or by the environment.
type Given struct {
	// Values holds each value as it was typed.
	Values map[string]string
	// Sensitive holds every variable that is declared sensitive, even if it is not in Values.
	Sensitive map[string]bool
}

// Given returns the variable values that were set by --var or by the environment.
func (c *Config) Given() Given {
	if c.top == nil {
		return Given{}
	}
	return c.top.given
}

// Secrets maps each sensitive variable's name to its entry in Values, or to "" if it has none.
func (g Given) Secrets() map[string]string {
	secrets := map[string]string{}
	for name := range g.Sensitive {
		secrets[name] = g.Values[name]
	}
	return secrets
}
