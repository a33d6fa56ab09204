package hostapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/toolrack/toolrack/internal/host/guard"
)

// maxListed bounds the names in one listing.
const maxListed = 500_000

// A folderListing has one digit in Types for each name: libuv's number for the kind of entry.
type folderListing struct {
	Names []string `json:"names"`
	Types string   `json:"types"`
	types []byte
}

func (l *folderListing) add(name string, kind fs.FileMode) error {
	if len(l.Names) == maxListed {
		return &Error{Name: "RangeError", Code: "ERR_OUT_OF_RANGE", Message: fmt.Sprintf("the listing has more than %d entries. List a smaller folder", maxListed)}
	}
	digit, _ := entryKind(kind)
	l.Names, l.types = append(l.Names, name), append(l.types, digit)
	return nil
}

func (l *folderListing) reply() reply {
	return reply{value: folderListing{Names: append([]string{}, l.Names...), Types: string(l.types)}}
}

// entryKind returns the digit of a kind of entry, and its bits in a mode of stat(2).
func entryKind(mode fs.FileMode) (digit byte, bits uint32) {
	switch {
	case mode.IsDir():
		return '2', 0o040000
	case mode&fs.ModeSymlink != 0:
		return '3', 0o120000
	case mode&fs.ModeNamedPipe != 0:
		return '4', 0o010000
	case mode&fs.ModeSocket != 0:
		return '5', 0o140000
	case mode&fs.ModeCharDevice != 0:
		return '6', 0o020000
	case mode&fs.ModeDevice != 0:
		return '7', 0o060000
	}
	return '1', 0o100000
}

// readFolder returns a folder's entries in order, and its path without links.
func readFolder(g *guard.Guard, path string) (entries []fs.DirEntry, resolved string, err error) {
	err = g.At(path, guard.Read, true, func(p guard.Place) error {
		resolved = p.Path
		if info, err := p.Root.Lstat(p.Name); err != nil || !info.IsDir() {
			return cmp.Or(err, error(syscall.ENOTDIR))
		}
		folder, err := p.Root.Open(p.Name)
		if err != nil {
			return err
		}
		defer folder.Close()
		entries, err = readEntries(folder)
		return err
	})
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries, resolved, err
}

func listFolder(s *Scope, args fileArgs, _ []byte) (reply, error) {
	var listing folderListing
	for queue := []string{""}; len(queue) > 0 && s.ctx.Err() == nil; queue = queue[1:] {
		folder := args.Path
		if queue[0] != "" {
			folder = guard.Join(args.Path, queue[0])
		}
		entries, resolved, err := readFolder(s.guard, folder)
		if err != nil {
			return reply{}, fileError(err, "scandir", folder)
		}
		for _, entry := range entries {
			name := filepath.Join(queue[0], entry.Name())
			if err := listing.add(name, entry.Type()); err != nil {
				return reply{}, err
			}
			if args.Recursive && entry.IsDir() && !s.guard.Unlisted(filepath.Join(resolved, entry.Name())) {
				queue = append(queue, name)
			}
		}
	}
	return listing.reply(), s.ctx.Err()
}

// A guardedTree is a folder as a search sees it: what is not granted is not there.
type guardedTree struct {
	ctx   context.Context
	guard *guard.Guard
	dir   string
	// denial is the first that a grant would lift.
	denial error
}

func (t *guardedTree) hide(err error) error {
	if denial, ok := errors.AsType[*guard.Denial](err); ok && denial.Grant != nil {
		t.denial = cmp.Or(t.denial, err)
	}
	return err
}

func (t *guardedTree) Open(string) (fs.File, error) { return nil, errors.ErrUnsupported }

func (t *guardedTree) Stat(name string) (fs.FileInfo, error) {
	info, err := inspectPath(t.guard, guard.Join(t.dir, name), guard.Peek, true)
	return info, t.hide(err)
}

func (t *guardedTree) ReadDir(name string) ([]fs.DirEntry, error) {
	if err := t.ctx.Err(); err != nil {
		return nil, err
	}
	entries, _, err := readFolder(t.guard, guard.Join(t.dir, name))
	return entries, t.hide(err)
}

type globArgs struct {
	Path, Pattern  string
	Dot, OnlyFiles bool
}

func globFolder(s *Scope, args globArgs, _ []byte) (reply, error) {
	base, pattern := doublestar.SplitPattern(args.Pattern)
	if !doublestar.ValidatePattern(pattern) {
		return reply{}, invalid("ERR_INVALID_ARG_VALUE", "%q is not a valid pattern. Close each [ and {", args.Pattern)
	}
	tree := &guardedTree{ctx: s.ctx, guard: s.guard, dir: guard.Join(args.Path, base)}
	options := []doublestar.GlobOption{doublestar.WithNoFollow()}
	if !args.Dot {
		options = append(options, doublestar.WithNoHidden())
	}
	var listing folderListing
	err := doublestar.GlobWalk(tree, cmp.Or(pattern, "."), func(name string, entry fs.DirEntry) error {
		if args.OnlyFiles && entry.IsDir() {
			return nil
		}
		return listing.add(filepath.FromSlash(path.Join(base, name)), entry.Type())
	}, options...)
	if err == nil && len(listing.Names) == 0 {
		err = tree.denial
	}
	return listing.reply(), cmp.Or(err, s.ctx.Err())
}
