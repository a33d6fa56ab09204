package npm

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha512"
	"encoding/json"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

type files = map[string]string

// testRegistry is an npm registry on loopback.
type testRegistry struct {
	*httptest.Server
	t *testing.T

	mu        sync.Mutex
	tags      map[string]map[string]string
	versions  map[string]map[string]any
	times     map[string]map[string]time.Time
	archives  map[string][]byte
	requests  []string
	intercept func(http.ResponseWriter, *http.Request) bool
	// archiveBase replaces the registry's own address in later publications.
	archiveBase string
}

func newTestRegistry(t *testing.T) *testRegistry {
	g := &testRegistry{t: t, tags: map[string]map[string]string{}, versions: map[string]map[string]any{}, archives: map[string][]byte{}}
	g.Server = httptest.NewServer(g)
	g.archiveBase = g.URL
	t.Cleanup(g.Close)
	return g
}

func (g *testRegistry) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	g.mu.Lock()
	g.requests = append(g.requests, strings.TrimSpace(req.URL.Path+" "+req.Header.Get("Authorization")))
	intercept := g.intercept
	g.mu.Unlock()
	if intercept != nil && intercept(w, req) {
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	name := strings.TrimPrefix(req.URL.Path, "/")
	if archive, ok := g.archives[name]; ok {
		_, _ = w.Write(archive)
	} else if versions, ok := g.versions[name]; ok {
		w.Header().Set("Content-Encoding", "gzip")
		z := gzip.NewWriter(w)
		metadata := map[string]any{"dist-tags": g.tags[name], "versions": versions}
		if !strings.Contains(req.Header.Get("Accept"), "install-v1") {
			metadata["time"] = g.times[name]
		}
		_ = json.NewEncoder(z).Encode(metadata)
		_ = z.Close()
	} else {
		http.NotFound(w, req)
	}
}

func (g *testRegistry) onRequest(f func(http.ResponseWriter, *http.Request) bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.intercept = f
}

// seen returns the requests since it was last called.
func (g *testRegistry) seen() []string {
	g.mu.Lock()
	defer g.mu.Unlock()
	requests := g.requests
	g.requests = nil
	return requests
}

// publish adds a version, tagged latest. Fields are further members of its package.json.
func (g *testRegistry) publish(id, fields string, extra ...files) (integrity string) {
	name, version := splitName(id)
	if fields != "" {
		fields = "," + fields
	}
	content := files{"package/package.json": `{"name":"` + name + `","version":"` + version + `"` + fields + `}`, "package/index.js": "// " + id}
	for _, more := range extra {
		for file, text := range more {
			content["package/"+file] = text
		}
	}
	return g.publishArchive(id, makeArchive(g.t, content), strings.Contains(fields, `"deprecated"`))
}

func (g *testRegistry) publishArchive(id string, archive []byte, deprecated bool) (integrity string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	name, version := splitName(id)
	sum := sha512.Sum512(archive)
	integrity = formatHash("sha512", sum[:])
	g.archives[archivePath(name, version)] = archive
	put(g.tags, name, "latest", version)
	put[any](g.versions, name, version, map[string]any{
		"deprecated": deprecated,
		"dist":       files{"integrity": integrity, "tarball": g.archiveBase + "/" + archivePath(name, version)},
	})
	return integrity
}

// makeArchive packs the bare headers, then the files.
func makeArchive(t *testing.T, content files, headers ...tar.Header) []byte {
	var buf bytes.Buffer
	z := gzip.NewWriter(&buf)
	w := tar.NewWriter(z)
	for _, h := range headers {
		must(t, w.WriteHeader(&h))
	}
	for _, name := range slices.Sorted(maps.Keys(content)) {
		must(t, w.WriteHeader(&tar.Header{Name: name, Size: int64(len(content[name]))}))
		_, err := w.Write([]byte(content[name]))
		must(t, err)
	}
	_ = w.Close() // a test may promise more content than it gives
	must(t, z.Close())
	return buf.Bytes()
}

// fixture is a project, a store and a registry, cut off from the machine's own npm settings.
type fixture struct {
	Options
	t        *testing.T
	registry *testRegistry
	userrc   string
}

func newFixture(t *testing.T, content files) *fixture {
	for _, pair := range os.Environ() {
		if key, _, _ := strings.Cut(pair, "="); strings.HasPrefix(strings.ToLower(key), "npm_config_") {
			t.Setenv(key, "")
		}
	}
	f := &fixture{Options{Dir: t.TempDir(), Cache: t.TempDir()}, t, newTestRegistry(t), filepath.Join(t.TempDir(), "npmrc")}
	t.Setenv("NPM_CONFIG_USERCONFIG", f.userrc)
	t.Setenv("NPM_CONFIG_GLOBALCONFIG", f.userrc+".none")
	must(t, os.WriteFile(f.userrc, []byte("registry="+f.registry.URL), 0o600))
	f.write(content)
	return f
}

func (f *fixture) write(content files) {
	for name, text := range content {
		must(f.t, os.MkdirAll(filepath.Dir(f.path(name)), 0o750))
		must(f.t, os.WriteFile(f.path(name), []byte(text), 0o600))
	}
}

func (f *fixture) path(name string) string { return filepath.Join(f.Dir, name) }

func (f *fixture) read(name string) string {
	f.t.Helper()
	data, err := os.ReadFile(f.path(name))
	must(f.t, err)
	return string(data)
}

func (f *fixture) open() *Resolver {
	f.t.Helper()
	r, err := Open(f.Options)
	must(f.t, err)
	r.registry.patience.backoff = time.Millisecond
	return r
}

// follow resolves a chain of imports such as "a b", where the importer imports a, and a imports b.
func (f *fixture) follow(r *Resolver, importer, chain string) (pkg Package, err error) {
	importer = f.path(importer)
	for name := range strings.FieldsSeq(chain) {
		if pkg, err = r.Resolve(f.t.Context(), importer, name); err != nil {
			break
		}
		importer = filepath.Join(pkg.Dir, "index.js")
	}
	return pkg, err
}

// try is a whole run that follows one chain from a tool file.
func (f *fixture) try(chain string) (Package, error) {
	f.t.Helper()
	r := f.open()
	pkg, err := f.follow(r, "tools/a.ts", chain)
	must(f.t, r.Close())
	return pkg, err
}

func (f *fixture) expect(chain, id string) Package {
	f.t.Helper()
	pkg, err := f.try(chain)
	must(f.t, err)
	equal(f.t, pkg.Name+"@"+pkg.Version, id)
	return pkg
}

func (f *fixture) ageMetadata() {
	cached, _ := filepath.Glob(filepath.Join(f.Cache, metadataFolder, "*"))
	for _, file := range cached {
		must(f.t, os.Chtimes(file, time.Time{}, time.Now().Add(-time.Hour)))
	}
}

// expectNothingKept checks that a failed fetch left no lock, and no file but metadata.
func (f *fixture) expectNothingKept() {
	f.t.Helper()
	equal(f.t, exists(f.path(lockName)), false)
	for _, file := range listFiles(f.t, f.Cache) {
		if file != mutexName && !strings.HasPrefix(file, metadataFolder) {
			f.t.Errorf("%s was left in the store", file)
		}
	}
}

func listFiles(t *testing.T, dir string) (names []string) {
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() {
			names = append(names, name)
		}
		return err
	}))
	return names
}

func depending(members string) files {
	return files{"package.json": `{"dependencies":{` + members + `}}`}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

func failsWith(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got error %v, want one that says %q", err, part)
		}
	}
}
