package bundle

import (
	"bytes"
	"path/filepath"
	"testing"

	"github.com/toolrack/toolrack/internal/build/cache"
	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/testenv"
)

func TestUnusedPartsOfZodAreLeftOut(t *testing.T) {
	testenv.Long(t)
	store, err := cache.Open()
	if err != nil {
		t.Fatal(err)
	}
	for source, trimmed := range map[string]bool{
		`import { z } from 'zod'; export default z.string().regex(/[a-z]/);`:                    true,
		`import z from "zod"; export const a: z.ZodType = z.string(), b = (z: number) => z;`:    true,
		"import {\n type ZodType,\n z as y,\n number } from 'zod/v4'; y.string(); number();":    true,
		`import { z } from 'zod/mini'; export default z.string();`:                              true,
		`import { z } from 'zod'; export default z;`:                                            false,
		`import { z } from 'zod'; z.string(); export { z };`:                                    false,
		`import { z } from 'zod'; try { z.string = null; } catch {} export default z.number();`: false,
	} {
		dir, err := filepath.EvalSymlinks(testenv.Project(t, map[string]string{"a.ts": source}))
		if err != nil {
			t.Fatal(err)
		}
		c := &Compiler{Dir: dir, Cache: store}
		packages, err := c.Packages()
		if err != nil {
			t.Fatal(err)
		}
		out, problems := newBuild(t.Context(), c, packages, config.Embedded).link([]string{"a.ts"})
		if err := packages.Close(); err != nil || out == nil {
			t.Fatalf("%s: %v, %v", source, problems, err)
		}
		if bytes.Contains(out.code, []byte("locales/fr.js")) == trimmed {
			t.Errorf("%s came to %d bytes", source, len(out.code))
		}
	}
}
