package bundle

// ContentStamp returns what [Inputs] hold for a source, as it is now.
func ContentStamp(path string) string { return contentStamp(path) }
