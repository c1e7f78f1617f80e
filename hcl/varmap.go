package hcl

// VarMap is like Var, for a map of strings.
func (s *Settings) VarMap(name string) map[string]string {
	n := s.scope.find("var." + name)
	if n == nil {
		return nil
	}
	entries, _, _ := toGo[map[string]string](n.value) // A value of the wrong type was already reported.
	return entries
}
