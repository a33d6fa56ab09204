package project

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/toolrack/toolrack/internal/build/bundle"
	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/diag"
	"github.com/toolrack/toolrack/tool"
)

const (
	// settle lets an editor or a checkout finish writing before the project is read. longestSettle bounds that wait.
	settle, longestSettle = 40 * time.Millisecond, time.Second
	// startDelay keeps the setting up of watches out of the way of the first call.
	startDelay = 50 * time.Millisecond
	// pollEvery is how often the project is looked at where the system will not watch it.
	pollEvery = 2 * time.Second
	// A load with a transient problem is tried again after firstPause. That doubles each time, up to longestPause.
	firstPause, longestPause = time.Second, time.Minute
	// maxFolders bounds the search for folders in which a missing import could turn up.
	maxFolders = 1000
)

// Watch loads the project again whenever its files change or a problem may have passed, and then calls changed. It returns at once.
func (p *Project) Watch(changed func()) {
	p.watching.Go(func() {
		select {
		case <-time.After(startDelay):
			p.watch(changed)
		case <-p.life.Done():
		}
	})
}

type watcher struct {
	*Project
	events *fsnotify.Watcher // nil where the system refuses one
	// unwatched is set when some folder could not be watched.
	unwatched bool
	// retry is nil unless another attempt is due, after pause.
	retry <-chan time.Time
	pause time.Duration
}

func (p *Project) watch(changed func()) {
	w := &watcher{Project: p}
	var events <-chan fsnotify.Event
	var failures <-chan error
	if w.events, _ = fsnotify.NewWatcher(); w.events != nil {
		defer w.events.Close()
		events, failures = w.events.Events, w.events.Errors
	}
	due := time.NewTimer(0)
	// A file may have changed between the load and the first watch. A cached bundle makes looking cheap.
	w.follow()
	reload := func(why occasion) {
		p.reload(why, changed)
		w.planRetry()
		if w.follow() {
			due.Reset(settle)
		} else if w.unwatched {
			due.Reset(pollEvery)
		}
	}
	var first time.Time
	for {
		select {
		case <-p.life.Done():
			return
		case event := <-events:
			if moved := event.Has(fsnotify.Rename) && w.forgetBelow(event.Name); !moved && !w.matters(event) {
				continue
			}
			if first.IsZero() {
				first = time.Now()
			}
			due.Reset(min(settle, longestSettle-time.Since(first)))
		case <-p.arrived:
			reload(onArrival)
		case <-p.outdated:
			due.Reset(0)
		case <-failures:
			// Events have been lost.
			due.Reset(settle)
		case <-due.C:
			first = time.Time{}
			reload(onChange)
		case <-w.retry:
			w.retry = nil
			reload(onRetry)
		}
	}
}

func (w *watcher) planRetry() {
	if !slices.ContainsFunc(w.Problems(), func(p diag.Problem) bool { return p.Transient }) {
		w.retry, w.pause = nil, 0
	} else if w.retry == nil {
		w.pause = min(max(2*w.pause, firstPause), longestPause)
		w.retry = time.After(w.pause)
	}
}

// matters passes over the files that tools and other programs write beside the sources.
func (w *watcher) matters(event fsnotify.Event) bool {
	name := filepath.Base(event.Name)
	if bundle.IsSource(name) || slices.Contains([]string{config.FileName, config.EnvFileName, ".npmrc"}, name) || filepath.Ext(name) == ".json" {
		return true
	}
	for _, inputs := range w.current.Load().inputs() {
		if _, ok := inputs.Sources[event.Name]; ok {
			return true
		}
	}
	// It may be a folder, coming or going.
	return event.Has(fsnotify.Create) && isFolder(event.Name) || event.Has(fsnotify.Remove|fsnotify.Rename) && slices.Contains(w.folders(), event.Name)
}

// forgetBelow drops the watches within a folder that has moved, and says whether there were any. They would
// go with it under their old names, and a new folder in its place would seem to be watched.
func (w *watcher) forgetBelow(folder string) (found bool) {
	for _, watched := range w.events.WatchList() {
		if strings.HasPrefix(watched, folder+string(filepath.Separator)) {
			_ = w.events.Remove(watched) // it may have gone meanwhile
			found = true
		}
	}
	return found
}

// follow watches the folders of the latest load, and says whether any of them is new.
func (w *watcher) follow() (added bool) {
	if w.unwatched = w.events == nil; w.unwatched {
		return false
	}
	watched := map[string]bool{}
	for _, folder := range w.events.WatchList() {
		watched[folder] = true
	}
	folders := w.folders()
	if w.current.Load().hasErrors() {
		folders = append(folders, allFolders(w.compiler.Dir)...)
	}
	for _, folder := range folders {
		if watched[folder] || !isFolder(folder) {
			continue
		}
		if err := w.events.Add(folder); err != nil {
			w.unwatched = true
			continue
		}
		watched[folder], added = true, true
	}
	return added
}

func (w *watcher) folders() []string {
	s, dir := w.current.Load(), w.compiler.Dir
	folders := []string{dir, filepath.Join(dir, "node_modules")}
	for _, folder := range s.layout.folders {
		folders = append(folders, filepath.Join(dir, folder))
	}
	for _, inputs := range s.inputs() {
		for folder := range inputs.Folders {
			folders = append(folders, folder)
		}
	}
	return folders
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func allFolders(dir string) []string {
	var folders []string
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error { // a folder that cannot be read is passed over
		switch {
		case err != nil || !entry.IsDir():
		case len(folders) == maxFolders:
			return fs.SkipAll
		case path != dir && (entry.Name() == "node_modules" || entry.Name()[0] == '.'):
			return fs.SkipDir
		default:
			folders = append(folders, path)
		}
		return nil
	})
	return folders
}

func (p *Project) reload(why occasion, changed func()) {
	previous := p.current.Load()
	next, err := p.load(previous, why)
	if p.life.Err() != nil && err != nil {
		return
	}
	if err != nil {
		// Grants that their author meant to take away must not live on behind a typing mistake.
		// The error may also be one of reading them or of starting a worker, and another attempt costs little.
		problem := diag.Problem{Transient: true, Message: "no tool is served until this is mended: " + err.Error()}
		next = &state{config: previous.config, layout: previous.layout, problems: []diag.Problem{problem}}
	}
	p.current.Store(next)
	if !next.same(previous) {
		if why == onArrival && previous.starting {
			p.options.Log.Info("a slow toolset or server has loaded", "tools", len(next.tools))
		} else {
			p.options.Log.Info("the project was reloaded", "tools", len(next.tools))
		}
		changed()
	}
	p.yield(previous, next)
}

func (s *state) same(other *state) bool {
	for name, t := range s.toolsets {
		if !t.Continues(other.toolsets[name]) {
			return false
		}
	}
	for name, server := range s.servers {
		if !server.Continues(other.servers[name]) {
			return false
		}
	}
	return s.starting == other.starting && reflect.DeepEqual(s.config, other.config) && slices.Equal(s.problems, other.problems) &&
		slices.EqualFunc(s.tools, other.tools, func(a, b tool.Tool) bool {
			// The rest of a tool follows from its worker and the settings. These may come from a descriptor.
			return a.Name == b.Name && a.Description == b.Description && bytes.Equal(a.InputSchema, b.InputSchema)
		})
}
