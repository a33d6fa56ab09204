package share

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/toolrack/toolrack/internal/build/bundle"
	"github.com/toolrack/toolrack/internal/build/npm"
	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/tool"
)

// offerFormat is the version of the package.json field "toolrack" that this toolrack writes and reads.
const offerFormat = 1

// An Offer is a package's tools and the grants that it asks for.
type Offer struct {
	// Format is zero for a package that toolrack did not pack.
	Format int            `json:"format"`
	Tools  []Summary      `json:"tools"`
	Grants []config.Grant `json:"grants,omitempty"`
}

// A Summary names a tool.
type Summary struct {
	Name        string `json:"name"`
	Description string `json:"description"`
}

// readOffer returns what a package's package.json says of it, with each grant in its one spelling.
func readOffer(pkg npm.Package) (Offer, error) {
	var manifest struct{ Toolrack json.RawMessage }
	var offer Offer
	if err := readManifest(pkg.Dir, &manifest); err != nil || manifest.Toolrack == nil {
		return offer, err
	}
	err := json.Unmarshal(manifest.Toolrack, &offer)
	if offer.Format > offerFormat {
		return Offer{}, fmt.Errorf("it was packed in format %d, and this toolrack reads format %d. Use a newer toolrack", offer.Format, offerFormat)
	}
	granted, grantErr := config.Granting(offer.Grants)
	if err := errors.Join(err, grantErr); err != nil {
		return Offer{}, fmt.Errorf(`the field "toolrack" of its package.json is damaged: %w`, err)
	}
	offer.Grants = granted.Grants()
	return offer, nil
}

// folder holds, in a project, the file that passes on each added package's tools, and the archives of local packages.
const folder = config.AddedFolder

func toolsetName(name string) string {
	flat := onlyWord(flatName(name), "_-")
	return flat[:min(len(flat), 64)]
}

func linkFile(name string) string { return folder + "/" + toolsetName(name) + ".mjs" }

// linkSource passes on the tools of a package.
func linkSource(name string, offer Offer) []byte {
	entry := name
	if offer.Format > 0 {
		entry += "/toolrack"
	}
	return fmt.Appendf(nil, "// toolrack add %s\nimport * as exported from '%s';\n\nexport default exported;\n", name, entry)
}

var linkHeading = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^\x{FEFF}?// toolrack add (\S+)`) })

// addedPackage returns the name of the package whose tools a file of the project passes on, if it is such a file.
func addedPackage(dir, file string) string {
	if !strings.HasPrefix(file, folder+"/") {
		return ""
	}
	source, _ := os.ReadFile(filepath.Join(dir, file)) // what is missing names no package
	if match := linkHeading().FindSubmatch(source); match != nil {
		return string(match[1])
	}
	return ""
}

// findTools runs a package with no grants, and gives offer the tools that it really has. note says why a package
// that can be added all the same did not load.
func findTools(ctx context.Context, compiler *bundle.Compiler, name string, offer *Offer) (note string, err error) {
	if offer.Format == 0 && (npm.IsFramework(name) || strings.HasPrefix(name, "@types/")) {
		return "", nil
	}
	// No search for tools enters a folder with a dot, so a running server does not give this file the project's grants.
	scratch, err := os.MkdirTemp(compiler.Dir, ".toolrack-add-")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	file := filepath.Base(scratch) + "/" + filepath.Base(linkFile(name))
	if err := os.WriteFile(filepath.Join(compiler.Dir, file), linkSource(name, *offer), 0o644); err != nil {
		return "", err
	}
	loaded, err := inspect(ctx, compiler, []string{file}, config.Toolset{Limits: config.DefaultLimits}, config.FixedEnv(nil))
	if err != nil {
		return "", err
	}
	if failure := failures(loaded.Problems); failure != nil {
		why := strings.ReplaceAll(failure.Error(), file, linkFile(name))
		switch {
		case offer.Format == 0:
			note = "not all of it loads by itself with no grants: " + why
		case len(loaded.Bundle.Files) > 0 && len(offer.Grants) > 0 && len(offer.Tools) > 0:
			return "it does not load with no grants, so the tools shown are those that it says it has: " + why, nil
		default:
			return "", errors.New("it does not load: " + why)
		}
	}
	offer.Tools = nil
	for _, t := range loaded.Tools {
		offer.Tools = append(offer.Tools, Summary{tool.ListedName(t.Name), t.Description})
	}
	slices.SortFunc(offer.Tools, func(a, b Summary) int { return strings.Compare(a.Name, b.Name) })
	if offer.Format > 0 && len(offer.Tools) == 0 {
		return "", errors.New("it says that toolrack packed it, but it has no tools")
	}
	return note, nil
}
