package native

import (
	"fmt"
	"strings"

	"github.com/evanw/esbuild/pkg/api"
	"github.com/go-sourcemap/sourcemap"
)

// compileScript turns the body of an async function, in TypeScript, into an expression for that function and its source map.
// It is done here because any caller may send a script, and a parser can be made to take any time or stack.
func compileScript(_ *State, args Args) (any, error) {
	source := args.String(0)
	result := api.Transform("(async () => {"+source+"\n})", api.TransformOptions{
		Loader: api.LoaderTS, Target: api.ES2024, Banner: `"use strict";`,
		// The runtime follows a call through `then`, and not through the engine's own await.
		Supported: map[string]bool{"async-await": false, "async-generator": false, "for-await": false, "dynamic-import": false},
		Sourcemap: api.SourceMapExternal, SourcesContent: api.SourcesContentExclude,
	})
	if len(result.Errors) == 0 {
		return []any{string(result.Code), string(result.Map)}, nil
	}
	message, at := result.Errors[0].Text, result.Errors[0].Location
	if at == nil {
		return nil, &Error{Message: message}
	}
	lines := strings.Split(source, "\n")
	if at.Line > len(lines) {
		return nil, &Error{Message: fmt.Sprintf("line %d: the script ends before all that it opens is closed, or closes more than it opens", len(lines))}
	}
	if words := strings.Fields(lines[max(at.Line, 1)-1]); len(words) > 0 && (words[0] == "import" || words[0] == "export") {
		message = "a script has no imports or exports. It uses `tools`, and gives its result with `return`"
	}
	return nil, &Error{Message: fmt.Sprintf("line %d: %s", at.Line, message)}
}

// scriptLine takes a source map and a line and column of the compiled script. It returns the line as written, or 0.
func scriptLine(_ *State, args Args) (any, error) {
	consumer, err := sourcemap.Parse("", args.Bytes(0))
	if err != nil {
		return nil, err
	}
	_, _, line, _, _ := consumer.Source(args.Int(1), max(args.Int(2)-1, 0))
	return line, nil
}
