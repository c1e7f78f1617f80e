package hcl

// VarList is Var for a list of strings.
func (s *Settings) VarList(name string) []string {
	n := s.scope.find("var." + name)
	if n == nil {
		return nil
	}
	// The variable's own type has reported a value that is none.
	list, _, _ := toGo[[]string](n.value)
	return list
}
