package console

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"net/http"
	"path"
	"sync"
	"time"

	"github.com/evanw/esbuild/pkg/api"
)

// assets are the files that pages load. The script and the style sheet are put together from the files that they import.
var assets = map[string]struct {
	kind    string
	content func() ([]byte, error)
}{
	"console.js":  {"text/javascript; charset=utf-8", bundled("console.ts")},
	"console.css": {"text/css; charset=utf-8", bundled("console.css")},
	"icon.svg":    {"image/svg+xml", func() ([]byte, error) { return files.ReadFile("web/icon.svg") }},
}

func bundled(entry string) func() ([]byte, error) {
	return sync.OnceValues(func() ([]byte, error) {
		built := api.Build(api.BuildOptions{
			EntryPoints: []string{entry}, Bundle: true, Format: api.FormatESModule, Target: api.ES2022,
			Plugins: []api.Plugin{{Name: "web", Setup: readFromWeb}},
		})
		if len(built.Errors) > 0 {
			return nil, fmt.Errorf("compiling %s: %s", entry, built.Errors[0].Text)
		}
		return built.OutputFiles[0].Contents, nil
	})
}

func readFromWeb(build api.PluginBuild) {
	build.OnResolve(api.OnResolveOptions{Filter: `\.(ts|css)$`}, func(args api.OnResolveArgs) (api.OnResolveResult, error) {
		return api.OnResolveResult{Path: path.Base(args.Path), Namespace: "web"}, nil
	})
	build.OnLoad(api.OnLoadOptions{Filter: ".", Namespace: "web"}, func(args api.OnLoadArgs) (api.OnLoadResult, error) {
		source, err := files.ReadFile("web/" + args.Path)
		return api.OnLoadResult{Contents: new(string(source)), Loader: api.LoaderDefault}, err
	})
}

func serveAsset(w http.ResponseWriter, r *http.Request) error {
	asset, found := assets[r.PathValue("name")]
	if !found {
		return noPage(w, r)
	}
	content, err := asset.content()
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", asset.kind)
	w.Header().Set("Cache-Control", "no-cache")
	w.Header().Set("ETag", fmt.Sprintf(`"%x"`, crc32.ChecksumIEEE(content)))
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
	return nil
}
