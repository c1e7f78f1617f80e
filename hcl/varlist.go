package hcl

// VarList is like Var, for a list of strings.
func (s *Settings) VarList(name string) []string {
	n := s.scope.find("var." + name)
	if n == nil {
		return nil
	}
	// A value of the wrong type was already reported when the variable was evaluated.
	list, _, _ := toGo[[]string](n.value)
	return list
}
