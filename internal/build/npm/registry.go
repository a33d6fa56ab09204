package npm

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json" // a popular package's metadata runs to megabytes
	"github.com/go-json-experiment/json/jsontext"
)

const (
	metadataFolder = ".metadata"
	metadataFresh  = 10 * time.Minute
	acceptMetadata = "application/vnd.npm.install-v1+json; q=1.0, application/json; q=0.8, */*"
)

// registry asks the user's registries for versions and archives.
type registry struct {
	cache     string
	work      *work
	patience  patience
	client    func() (*client, error)
	opened    atomic.Pointer[client]
	indexes   memo[*index]
	down      sync.Map // hosts that could not be reached
	anonymous bool
}

func newRegistry(dir, cache string, w *work) *registry {
	r := &registry{cache: cache, work: w, patience: patience{retries: 2, backoff: 250 * time.Millisecond, stall: 20 * time.Second}}
	r.client = sync.OnceValues(func() (*client, error) {
		c, err := newClient(dir)
		if err == nil {
			c.anonymous = r.anonymous
			r.opened.Store(c)
		}
		return c, err
	})
	return r
}

func (r *registry) close() {
	if c := r.opened.Load(); c != nil {
		c.transport.CloseIdleConnections()
	}
}

// locate returns the client, and the address of name's registry.
func (r *registry) locate(name string) (*client, *url.URL, error) {
	c, err := r.client()
	if err != nil {
		return nil, nil, err
	}
	base, err := c.registryFor(name)
	return c, base, err
}

// index is what a registry has of one package, in the form that is cached.
type index struct {
	Tags     map[string]string       `json:"tags"`
	Versions map[string]indexVersion `json:"versions"`
	cached   bool
}

type indexVersion struct {
	Integrity  string `json:"i"`
	Tarball    string `json:"t,omitempty"`
	Deprecated bool   `json:"d,omitzero"`
	// Published is in Unix milliseconds. It is known only where a setting asks for it.
	Published int64    `json:"p,omitzero"`
	Platform  platform `json:"m,omitzero"`
	// Dependencies are parsed only in the search for a hoisted package.
	Dependencies jsontext.Value `json:"n,omitzero"`
}

// pick returns the registry's best release for want, of those that the user's settings find old enough.
func (r *registry) pick(ctx context.Context, want spec) (release, error) {
	c, err := r.client()
	if err != nil {
		return release{}, err
	}
	cutoff, err := c.cutoff(want.name)
	if err != nil {
		return release{}, err
	}
	return r.pickUntil(ctx, want, cutoff)
}

// complete gives its hash to a release that is already chosen, however new it is.
func (r *registry) complete(ctx context.Context, rel release) (release, error) {
	return r.pickUntil(ctx, spec{name: rel.Name, text: rel.Version, intervals: parseRange(rel.Version)}, time.Time{})
}

func (r *registry) pickUntil(ctx context.Context, want spec, cutoff time.Time) (release, error) {
	idx, err := r.index(ctx, want.name, false)
	if err == nil && idx.cached && idx.best(want, cutoff) == "" {
		idx, err = r.index(ctx, want.name, true) // it may have been published just now
	}
	if err != nil {
		return release{}, fmt.Errorf("looking up %s: %w", want.name, err)
	}
	version := idx.best(want, cutoff)
	if version == "" && idx.best(want, time.Time{}) != "" {
		return release{}, fmt.Errorf("every version of %s that matches %q was published after %s, which the npm setting min-release-age or before forbids. "+
			"Ask for an older one, or add the package to min-release-age-exclude in .npmrc", want.name, want.text, cutoff.UTC().Format(time.RFC3339))
	} else if version == "" {
		return release{}, fmt.Errorf("the registry has no version of %s that matches %q; its latest is %q", want.name, want.text, idx.Tags["latest"])
	}
	v := idx.Versions[version]
	rel := release{Name: want.name, Version: version, Integrity: strongestHash(v.Integrity), tarball: v.Tarball, platform: v.Platform}
	if !rel.valid() {
		return release{}, fmt.Errorf("the registry gives no integrity hash for %s, so it cannot be checked. Install it with npm", rel.id())
	}
	return rel, nil
}

// best returns the tagged version, or else latest if it fits, or else the highest that fits. A deprecated
// version is the last resort. Unless cutoff is zero, versions that were published after it are passed over.
func (idx *index) best(want spec, cutoff time.Time) string {
	tooNew := func(v indexVersion) bool { return !cutoff.IsZero() && v.Published > cutoff.UnixMilli() }
	tag := "latest"
	if want.tag {
		tag = want.text
	}
	tagged := idx.Tags[tag]
	if v, ok := idx.Versions[tagged]; ok && validVersion(tagged) {
		if want.tag && tooNew(v) {
			return idx.best(spec{text: "<=" + tagged, intervals: parseRange("<=" + tagged)}, cutoff)
		}
		if want.tag || !tooNew(v) && !v.Deprecated && (want.anyVersion() || want.allows(tagged)) {
			return tagged
		}
	}
	var best string
	for version, v := range idx.Versions {
		if tooNew(v) || !want.allows(version) {
			continue
		}
		deprecated := idx.Versions[best].Deprecated
		if best == "" || deprecated && !v.Deprecated || deprecated == v.Deprecated && newer(version, best) {
			best = version
		}
	}
	return best
}

// index returns name's versions: from the cache while that is fresh, unless
// refresh is set, and from an older cache when the registry cannot be reached.
func (r *registry) index(ctx context.Context, name string, refresh bool) (*index, error) {
	return r.indexes.get(ctx, r.work, fmt.Sprint(name, " ", refresh), func(ctx context.Context) (*index, error) {
		c, base, err := r.locate(name)
		if err != nil {
			return nil, err
		}
		accept, key := acceptMetadata, base.String()+name+" with dependencies"
		// Only the full metadata has the dates. A faulty setting is reported where a version is picked.
		if cutoff, _ := c.cutoff(name); !cutoff.IsZero() {
			accept, key = "application/json", key+" dated"
		}
		sum := sha256.Sum256([]byte(key))
		file := filepath.Join(r.cache, metadataFolder, hex.EncodeToString(sum[:16])+".json")

		var old *index
		d := download{registry: base, url: base.JoinPath(strings.Replace(name, "/", "%2f", 1)), accept: accept, patience: r.patience}
		if !refresh {
			var fresh bool
			old, fresh = readIndex(file)
			if _, down := r.down.Load(base.Host); old != nil && (fresh || down) {
				return old, nil
			}
		}
		if old != nil {
			d.retries, d.stall = 0, d.stall/4
		}
		var data []byte
		d.read = func(body io.Reader) (err error) {
			data, err = io.ReadAll(body)
			return err
		}
		err = c.get(ctx, d)
		if _, ok := errors.AsType[*unreachableError](err); ok && old != nil {
			r.down.Store(base.Host, true)
			return old, nil
		} else if err != nil {
			return nil, err
		}
		idx, err := parseIndex(data, base, name)
		if err == nil {
			idx.save(file)
		}
		return idx, err
	})
}

// readIndex takes a file that is damaged for a missing one.
func readIndex(file string) (idx *index, fresh bool) {
	info, statErr := os.Stat(file)
	data, readErr := os.ReadFile(file)
	sum, data, _ := bytes.Cut(data, []byte("\n"))
	idx = &index{cached: true}
	if statErr != nil || readErr != nil || string(sum) != indexSum(data) || json.Unmarshal(data, idx) != nil {
		return nil, false
	}
	return idx, time.Since(info.ModTime()).Abs() < metadataFresh
}

func indexSum(data []byte) string { return fmt.Sprint(crc32.ChecksumIEEE(data)) }

// save ignores failure, which costs only a later request.
func (idx *index) save(file string) {
	if data, err := json.Marshal(idx); err == nil && os.MkdirAll(filepath.Dir(file), 0o755) == nil {
		_ = replaceFile(file, append([]byte(indexSum(data)+"\n"), data...), 0o600)
	}
}

func parseIndex(data []byte, base *url.URL, name string) (*index, error) {
	var doc struct {
		Tags     map[string]string `json:"dist-tags"`
		Times    map[string]any    `json:"time"`
		Versions map[string]struct {
			platform
			Deprecated   any            `json:"deprecated"`
			Dependencies jsontext.Value `json:"dependencies"`
			Dist         struct {
				Integrity string `json:"integrity"`
				Shasum    string `json:"shasum"`
				Tarball   string `json:"tarball"`
			} `json:"dist"`
		} `json:"versions"`
	}
	if err := json.Unmarshal(data, &doc, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)); err != nil {
		return nil, fmt.Errorf("%s did not answer with package metadata. Check the registry in .npmrc", base.Host)
	}
	idx := &index{Tags: doc.Tags, Versions: make(map[string]indexVersion, len(doc.Versions))}
	own := base.String()
	for version, v := range doc.Versions {
		entry := indexVersion{Integrity: v.Dist.Integrity, Deprecated: v.Deprecated != nil && v.Deprecated != false && v.Deprecated != ""}
		if entry.Platform = v.platform; v.Dependencies.IsValid() {
			entry.Dependencies = v.Dependencies
		}
		if entry.Integrity == "" {
			sum, _ := hex.DecodeString(v.Dist.Shasum) // a malformed one is refused if its version is picked
			entry.Integrity = formatHash("sha1", sum)
		}
		if text, ok := doc.Times[version].(string); ok {
			published, err := time.Parse(time.RFC3339, text)
			if entry.Published = published.UnixMilli(); err != nil {
				entry.Published = math.MaxInt64 // to npm, too, such a version is never old enough
			}
		}
		// A mirror may pass on the public registry's addresses, and is still the one to ask.
		if usual := archivePath(name, version); v.Dist.Tarball != own+usual && v.Dist.Tarball != publicRegistry+usual {
			entry.Tarball = v.Dist.Tarball
		}
		idx.Versions[version] = entry
	}
	return idx, nil
}

// archivePath is where most registries keep an archive.
func archivePath(name, version string) string {
	return name + "/-/" + path.Base(name) + "-" + version + ".tgz"
}

// archive downloads rel's archive, and hands the body of each attempt to read.
func (r *registry) archive(ctx context.Context, rel release, read func(io.Reader) error) error {
	c, base, err := r.locate(rel.Name)
	if err != nil {
		return err
	}
	get := func(address string) error {
		u, err := base.Parse(address)
		if err != nil || u.Scheme != "http" && u.Scheme != "https" {
			return fmt.Errorf("%s gives an archive address that is not http or https", base.Host)
		}
		return c.get(ctx, download{base, u, "*/*", r.patience, read})
	}
	if rel.tarball != "" {
		return get(rel.tarball)
	}
	// A lock holds no addresses, so where the usual one is refused the registry is asked for its own.
	err = get(archivePath(rel.Name, rel.Version))
	if _, unreachable := errors.AsType[*unreachableError](err); err == nil || unreachable {
		return err
	}
	if idx, indexErr := r.index(ctx, rel.Name, true); indexErr == nil && idx.Versions[rel.Version].Tarball != "" {
		return get(idx.Versions[rel.Version].Tarball)
	}
	return err
}
