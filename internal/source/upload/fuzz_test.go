package upload_test

import (
	"io/fs"
	"strings"
	"testing"

	"github.com/toolrack/toolrack/internal/source/upload"
	"github.com/toolrack/toolrack/tool"
)

func FuzzUnpack(f *testing.F) {
	for _, names := range [][]string{{"tools/a.ts"}, {"top/a.ts", "top/toolrack.toml"}, {"../a.ts"}, {"tools/a.ts", "link@"}} {
		for _, archive := range pack(f, names) {
			f.Add(archive)
		}
	}
	f.Fuzz(func(t *testing.T, archive []byte) {
		for _, filename := range []string{"a.zip", "a.tar", "a.tgz"} {
			files, err := upload.Unpack(filename, archive)
			if err != nil && tool.AsError(err).Code != tool.InvalidInput {
				t.Errorf("%s: %v is not invalid_input", filename, err)
			}
			size := 0
			for name, content := range files {
				if size += len(content); !fs.ValidPath(name) || strings.ContainsAny(name, "\\\x00") {
					t.Errorf("%s has the path %q", filename, name)
				}
			}
			if size > upload.MaxBytes || len(files) > upload.MaxFiles {
				t.Errorf("%s has %d files of %d bytes", filename, len(files), size)
			}
		}
	})
}
