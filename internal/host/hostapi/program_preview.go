package hostapi

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"

	"github.com/toolrack/toolrack/internal/host/guard"
)

// previewScript returns a denial that is plain from a script's text, so that none of it runs. The rest are found as it runs.
func previewScript(g *guard.Guard, script *syntax.File, dir string) error {
	var commands [][]*syntax.Word
	var redirects []*syntax.Redirect
	var functions []string
	for node := range syntax.Preorder(script) {
		switch node := node.(type) {
		case *syntax.CallExpr:
			commands = append(commands, node.Args)
		case *syntax.Redirect:
			redirects = append(redirects, node)
		case *syntax.FuncDecl:
			if node.Name != nil {
				functions = append(functions, node.Name.Value)
			}
		}
	}
	// moves is set if the script may change its folder, and opaque if it may define commands out of sight.
	moves, opaque, first := false, false, []string{"sh"}
	for _, words := range slices.Backward(commands) {
		if known := plainWords(words); len(known) > 0 {
			first = known
			opaque = opaque || slices.Contains([]string{"eval", "source", ".", "alias"}, known[0])
			moves = moves || opaque || slices.Contains([]string{"cd", "pushd", "builtin", "command"}, known[0])
		}
	}
	// The interpreter runs in the host, so it is only for toolsets that are trusted with programs.
	if !g.RunsPrograms() {
		for _, words := range commands {
			if known := plainWords(words); len(known) > 0 && !interp.IsBuiltin(known[0]) {
				return g.DenyCommand(known, dir)
			}
		}
		return g.DenyCommand(first, dir)
	}
	for _, words := range commands {
		known := plainWords(words)
		if opaque || len(known) == 0 || interp.IsBuiltin(known[0]) || slices.Contains(functions, known[0]) {
			continue
		}
		if !g.MayGrantCommand(known) {
			return g.DenyCommand(known, dir)
		}
		if len(known) == len(words) && !moves {
			if _, err := g.CheckCommand(known, dir); isDenial(err) {
				return err
			}
		}
	}
	for _, redirect := range redirects {
		if err := previewRedirect(g, redirect, dir, moves); isDenial(err) {
			return err
		}
	}
	return nil
}

func previewRedirect(g *guard.Guard, redirect *syntax.Redirect, dir string, moves bool) error {
	known := plainWords([]*syntax.Word{redirect.Word})
	if len(known) == 0 || slices.Contains([]string{"/dev/null", "/dev/stdout", "/dev/stderr"}, known[0]) || moves && !filepath.IsAbs(known[0]) {
		return nil
	}
	access := guard.Write
	switch redirect.Op {
	case syntax.RdrOut, syntax.AppOut, syntax.RdrClob, syntax.RdrAll, syntax.AppAll, syntax.RdrInOut:
	case syntax.RdrIn:
		access = guard.Read
	default:
		return nil
	}
	_, err := g.CheckPath(guard.Join(dir, known[0]), access)
	return err
}

func isDenial(err error) bool {
	_, denied := errors.AsType[*guard.Denial](err)
	return denied
}

// plainWords returns the text of words, up to the first that is expanded when it runs.
func plainWords(words []*syntax.Word) (texts []string) {
	for _, word := range words {
		for _, part := range word.Parts {
			if !isPlain(part) {
				return texts
			}
		}
		fields, err := expand.Fields(nil, word)
		if err != nil || len(fields) != 1 {
			return texts
		}
		texts = append(texts, fields[0])
	}
	return texts
}

func isPlain(part syntax.WordPart) bool {
	switch part := part.(type) {
	case *syntax.Lit:
		return !strings.ContainsAny(part.Value, "*?[{~")
	case *syntax.DblQuoted:
		return !slices.ContainsFunc(part.Parts, func(inner syntax.WordPart) bool {
			_, literal := inner.(*syntax.Lit)
			return !literal && !isPlain(inner)
		})
	case *syntax.SglQuoted:
		return true
	}
	return false
}
