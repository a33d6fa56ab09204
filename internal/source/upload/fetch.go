package upload

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/toolrack/toolrack/internal/build/bundle"
	"github.com/toolrack/toolrack/internal/build/cache"
	"github.com/toolrack/toolrack/internal/config"
)

// frameworks are the usual ways into the packages that an upload may import with no package.json.
var frameworks = []string{"zod", "ai", "@langchain/core/tools", "@opencode-ai/plugin", "glob"}

// FetchFrameworks puts the frameworks, and what they import, into the uploads' own store of packages.
func FetchFrameworks(ctx context.Context, c *cache.Cache) error {
	const name = "frameworks.js"
	var source []byte
	for _, specifier := range frameworks {
		source = fmt.Appendf(source, "import %q;\n", specifier)
	}
	dir, store, err := layOut(c, Files{name: source})
	defer func() { _ = os.RemoveAll(dir) }()
	if err != nil {
		return err
	}
	sealed, err := (&bundle.Compiler{Dir: dir, Cache: c}).BuildSealed(ctx, store, []string{name}, config.Embedded)
	if err == nil && len(sealed.Bundle.Problems) > 0 {
		return errors.New(sealed.Bundle.Problems[0].Message)
	}
	return err
}
