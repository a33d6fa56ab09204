package bundle

import (
	"path/filepath"
	"testing"

	"github.com/toolrack/toolrack/internal/build/cache"
	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/testenv"
)

func TestAProblemQuotesItsLineAsWritten(t *testing.T) {
	testenv.Long(t)
	store, err := cache.Open()
	if err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct{ before, line string }{
		{"\ufeff// A\r\n\r\n", `import { z } from 'zod'; import gone from './gone'; gone(z.string());`},
		{"", `import gone from './gone'; gone(require.resolve('./a'));`},
		{"", `import gone from './gone'; gone(__dirname);`},
	} {
		dir, err := filepath.EvalSymlinks(testenv.Project(t, map[string]string{"a.ts": test.before + test.line + "\n"}))
		if err != nil {
			t.Fatal(err)
		}
		c := &Compiler{Dir: dir, Cache: store}
		packages, err := c.Packages()
		if err != nil {
			t.Fatal(err)
		}
		_, problems := newBuild(t.Context(), c, packages, config.Embedded).link([]string{"a.ts"})
		if err := packages.Close(); err != nil || len(problems) != 1 || problems[0].Detail != test.line {
			t.Errorf("%s: got %#v, %v", test.line, problems, err)
		}
	}
}
