package openapi

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/toolrack/toolrack/internal/build/cache"
	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/host/guard"
)

// maxSourceBytes bounds the files of one description together.
const maxSourceBytes = 64 << 20

// files reads what a tool could that may read the whole project, less the settings, in which people keep keys too.
type files struct {
	dir   string
	guard *guard.Guard
	size  int64
	// values counts the keys and values that have been parsed, up to maxValues.
	values, maxValues int
	// stamps has a digest for each file that was asked for, which is empty if the file could not be read.
	stamps map[string]string
}

func newFiles(options Options) *files {
	reader := config.Toolset{Allow: config.Allow{Read: []string{"."}}}
	g := guard.New(guard.Options{Dir: options.Dir, Toolset: reader, Protected: options.Protected})
	f := &files{dir: guard.Real(options.Dir), guard: g, maxValues: maxValues, stamps: map[string]string{}}
	if options.IsUpload {
		f.maxValues = maxUploadedValues
	}
	return f
}

// read takes a name that is relative to the project. Its errors show no other path.
func (f *files) read(name string) (content []byte, err error) {
	if !filepath.IsLocal(name) {
		return nil, fmt.Errorf("%s is outside the project", name)
	}
	f.stamps[name] = ""
	err = f.guard.At(filepath.FromSlash(name), guard.Read, true, func(place guard.Place) error {
		info, err := place.Root.Stat(place.Name)
		switch {
		case guard.IsOwnSetting(name), guard.IsOwnSetting(strings.TrimPrefix(place.Path, f.dir)):
			return &guard.Denial{}
		case err != nil:
			return err
		case !info.Mode().IsRegular():
			return errors.New("it is not a file")
		case f.size+info.Size() > maxSourceBytes:
			return fmt.Errorf("a description may have %dMB in all", maxSourceBytes>>20)
		}
		f.size += info.Size()
		content, err = place.Root.ReadFile(place.Name)
		return err
	})
	if _, denied := errors.AsType[*guard.Denial](err); denied {
		return nil, fmt.Errorf("%s is protected, or leads out of the project", name)
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	}
	if err != nil {
		return nil, fmt.Errorf("%s cannot be read: %w", name, err)
	}
	f.stamps[name] = cache.Digest(content)
	return content, nil
}

// match says whether the files still have these stamps.
func (f *files) match(stamps map[string]string) bool {
	defer func(size int64) { f.size = size }(f.size)
	for name, stamp := range stamps {
		if _, known := f.stamps[name]; !known {
			_, _ = f.read(name) // a failure shows in the stamp
		}
		if f.stamps[name] != stamp {
			return false
		}
	}
	return true
}
