package native

import "github.com/bmatcuk/doublestar/v4"

func matchGlob(_ *State, args Args) (any, error) {
	matches, _ := doublestar.Match(args.String(0), args.String(1)) // a malformed pattern matches nothing
	return matches, nil
}
