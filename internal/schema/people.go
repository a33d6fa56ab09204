package schema

// ForPeople is [Schema.Portable] for a page that makes controls of it: choices of every type stay an enum.
func (s *Schema) ForPeople() []byte {
	root, _ := s.list()
	root.markForPeople()
	return root.append(nil)
}

func (f *form) markForPeople() {
	if f == nil || f.forPeople {
		return
	}
	f.forPeople = true
	f.items.markForPeople()
	for _, p := range f.properties {
		p.form.markForPeople()
	}
	for _, branch := range f.branches {
		branch.markForPeople()
	}
}

// FieldPath is the path that a [Fault] gives for a field of the object at path.
func FieldPath(path, name string) string { return join(path, name) }
