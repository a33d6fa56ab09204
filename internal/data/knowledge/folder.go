package knowledge

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/toolrack/toolrack/internal/host/guard"
	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/tool"
)

const (
	// startDelay keeps indexing out of the way of a server's first call.
	startDelay = 200 * time.Millisecond
	// settle lets an editor or a checkout finish writing.
	settle = 100 * time.Millisecond
	// pollEvery is how often a folder is looked at where the system will not watch it, or after a failure.
	pollEvery = 2 * time.Second
	// batchFiles bounds a transaction, so that other writers get their turn.
	batchFiles = 100
)

// A folder keeps the index of the project's documents current, for one value of the docs setting.
type folder struct {
	*Library
	dir      string
	patterns []string
	life     context.Context
	end      context.CancelFunc

	firstLook func()
	occupied  atomic.Bool
	indexed   atomic.Bool
	// warned holds what has been logged. The library's indexing lock guards it.
	warned map[string]bool
}

func (l *Library) newFolder(settings Settings) *folder {
	dir, _ := filepath.Abs(settings.Dir) // The project has been opened by this name.
	f := &folder{Library: l, dir: guard.Real(dir), patterns: settings.Docs, warned: map[string]bool{}}
	f.life, f.end = context.WithCancel(l.life)
	f.firstLook = sync.OnceFunc(func() {
		s := newScan(f.dir)
		s.firstOnly = true
		f.occupied.Store(len(s.search(f.patterns).files) > 0)
	})
	if l.options.Watch {
		l.background(f.watch)
	}
	return f
}

func (f *folder) scan() *scan { return newScan(f.dir).search(f.patterns) }

func (f *folder) hasFiles() bool {
	f.firstLook()
	return f.occupied.Load()
}

// holds says whether one of the folder's documents has this name.
func (f *folder) holds(file string) bool {
	s := newScan(f.dir)
	_, info, err := s.locate(file)
	return err == nil && info.Mode().IsRegular() && slices.ContainsFunc(f.patterns, func(setting string) bool {
		_, matches := s.glob(setting)
		return matches(file)
	})
}

// ready waits until the files have been indexed once. The work goes on if the caller leaves.
func (f *folder) ready(ctx context.Context) error {
	if f.indexed.Load() {
		return nil
	}
	done := make(chan error, 1)
	if !f.background(func() { done <- f.index(nil) }) {
		return tool.Errorf(tool.Unavailable, "toolrack is stopping")
	}
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// index brings the database up to date with a scan. Without one, it does so unless that has been done before.
func (f *folder) index(s *scan) error {
	f.indexing.Lock()
	defer f.indexing.Unlock()
	if s == nil {
		if f.indexed.Load() {
			return nil
		}
		s = f.scan()
	}
	if had, has := f.hasFiles(), len(s.files) > 0; had != has {
		f.occupied.Store(has)
		f.options.Changed(tool.DefaultTenant)
	}
	for _, problem := range s.problems {
		f.warn(problem)
	}
	stored, stale := map[string]storedFile{}, []string{}
	fields := func(r *storedFile) []any { return []any{&r.path, &r.stamp, &r.digest} }
	err := store.Each(f.life, f.db, queries.Get("stamps"), fields, func(r storedFile) error {
		if stored[r.path] = r; s.files[r.path].stamp == "" {
			stale = append(stale, r.path)
		}
		return nil
	}, tool.DefaultTenant)
	if err != nil {
		return err
	}
	for _, file := range slices.Sorted(maps.Keys(s.files)) {
		if s.files[file].stamp != stored[file].stamp {
			stale = append(stale, file)
		}
	}
	for batch := range slices.Chunk(stale, batchFiles) {
		err := change(f.life, f.db, tool.DefaultTenant, func(tx *store.Tx) (err error) {
			for i := 0; i < len(batch) && err == nil; i++ {
				err = f.update(tx, s, batch[i], stored[batch[i]].digest)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	f.indexed.Store(true)
	f.embedAhead(tool.DefaultTenant)
	return nil
}

type storedFile struct{ path, stamp, digest string }

// update stores one file as it is now, or removes it if it has gone or is no document.
func (f *folder) update(tx *store.Tx, s *scan, file, digest string) error {
	if source, exists := s.files[file]; exists {
		text, err := s.read(file)
		if err == nil && digestOf(text) == digest {
			_, err := tx.Exec(f.life, queries.Get("restamp"), tool.DefaultTenant, file, source.stamp)
			return err
		}
		var d *draft
		if err == nil {
			d, err = parse(file, text)
		}
		if err != nil {
			f.warn(err)
		}
		if d != nil {
			d.stamp = source.stamp
			return d.save(f.life, tx, folderScope())
		}
	}
	_, err := tx.Exec(f.life, queries.Get("remove"), tool.DefaultTenant, false, file)
	return err
}

func (f *folder) warn(problem error) {
	if text := problem.Error(); !f.warned[text] {
		f.warned[text] = true
		f.options.Log.Warn(text)
	}
}

func (f *folder) watch() {
	var watcher *fsnotify.Watcher
	var events <-chan fsnotify.Event
	var failures <-chan error
	var watched map[string]bool
	due := time.After(startDelay)
	for soon := true; ; {
		select {
		case <-f.life.Done():
			if watcher != nil {
				watcher.Close()
			}
			return
		case event := <-events:
			// Other files, such as what a tool writes, do not matter.
			if !soon && (IsDocument(event.Name) || watched[event.Name] || event.Has(fsnotify.Create) && isFolder(event.Name)) {
				due, soon = time.After(settle), true
			}
		case <-failures:
			due, soon = time.After(settle), true
		case <-due:
			if watcher == nil {
				if watcher, _ = fsnotify.NewWatcher(); watcher != nil {
					events, failures = watcher.Events, watcher.Errors
				}
			}
			s := f.scan()
			var added, complete bool
			watched, added, complete = follow(watcher, s.folders)
			err := f.index(s)
			if err != nil && f.life.Err() == nil {
				f.options.Log.Warn("the documents could not be indexed", "error", err)
			}
			switch due, soon = nil, false; {
			case err != nil || !complete:
				due = time.After(pollEvery)
			case added: // A file may have come before its folder was watched.
				due, soon = time.After(settle), true
			}
		}
	}
}

// follow has watcher, which may be nil, watch the folders. It says whether any is new, and whether all are watched.
func follow(watcher *fsnotify.Watcher, folders []string) (watched map[string]bool, added, complete bool) {
	if watcher == nil {
		return nil, false, false
	}
	watched, complete = map[string]bool{}, true
	for _, folder := range watcher.WatchList() {
		watched[folder] = true
	}
	for _, folder := range folders {
		if !watched[folder] && isFolder(folder) {
			watched[folder] = watcher.Add(folder) == nil
			added, complete = true, complete && watched[folder]
		}
	}
	return watched, added, complete
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
