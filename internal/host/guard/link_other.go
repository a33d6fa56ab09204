//go:build !unix

package guard

import "io/fs"

func mayHaveOtherNames(fs.FileInfo) bool { return true }
