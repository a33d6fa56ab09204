package upload

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/toolrack/toolrack/internal/build/bundle"
	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/diag"
	"github.com/toolrack/toolrack/internal/host/guard"
	"github.com/toolrack/toolrack/tool"
)

// maxStream bounds a tar archive as a whole, since its headers and what is skipped take time too.
const maxStream = 4 * MaxBytes

// Unpack reads one source file, which goes under tools/, or a .zip, .tar, .tar.gz or .tgz archive.
// An error is a [tool.InvalidInput].
func Unpack(filename string, data []byte) (Files, error) {
	filename = path.Base(strings.ReplaceAll(filename, `\`, "/"))
	a := &archive{files: Files{}}
	var err error
	switch lower := strings.ToLower(filename); {
	case strings.HasSuffix(lower, ".zip"):
		err = a.readZip(data)
	case strings.HasSuffix(lower, ".tar"):
		err = a.readTar(bytes.NewReader(data))
	case strings.HasSuffix(lower, ".tar.gz"), strings.HasSuffix(lower, ".tgz"):
		var plain io.Reader
		if plain, err = gzip.NewReader(bytes.NewReader(data)); err == nil {
			err = a.readTar(plain)
		}
	case bundle.IsSource(filename), path.Ext(filename) == ".py":
		a.files["tools/"+filename] = data
	default:
		return nil, refuse(badPath(filename, "send a TypeScript or JavaScript file, or a .zip, .tar, .tar.gz or .tgz archive"))
	}
	if _, refused := errors.AsType[*tool.Error](err); refused {
		return nil, err
	} else if err != nil {
		return nil, refuse(badPath(filename, "the archive cannot be read: "+err.Error()))
	}
	files := withoutTopFolder(a.files).Gathered()
	if err := files.validate(); err != nil {
		return nil, err
	}
	return files, nil
}

type archive struct {
	files Files
	size  int
}

func (a *archive) readZip(data []byte) error {
	reader, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return err
	}
	for _, file := range reader.File {
		// Some archivers for Windows write its separator.
		name := strings.ReplaceAll(file.Name, `\`, "/")
		if err := a.add(name, file.Mode(), file.Open); err != nil {
			return err
		}
	}
	return nil
}

func (a *archive) readTar(stream io.Reader) error {
	bounded := &io.LimitedReader{R: stream, N: maxStream}
	reader := tar.NewReader(bounded)
	for {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			// The checksum of a compressed stream is at its very end.
			if _, err = io.Copy(io.Discard, bounded); bounded.N > 0 {
				return err
			}
		}
		switch {
		case bounded.N <= 0:
			return errTooLarge()
		case err != nil:
			return err
		case header.Typeflag == tar.TypeXGlobalHeader:
			continue
		}
		mode := header.FileInfo().Mode()
		if header.Typeflag == tar.TypeLink {
			mode |= fs.ModeSymlink
		}
		if err := a.add(header.Name, mode, func() (io.ReadCloser, error) { return io.NopCloser(reader), nil }); err != nil {
			return err
		}
	}
}

func (a *archive) add(name string, mode fs.FileMode, open func() (io.ReadCloser, error)) error {
	if mode.IsDir() || strings.HasSuffix(name, "/") {
		return nil
	}
	name = strings.TrimPrefix(name, "./")
	if fault := pathFault(name); fault != "" {
		return refuse(badPath(name, fault))
	}
	switch _, repeated := a.files[name]; {
	case slices.ContainsFunc(strings.Split(name, "/"), isLitter):
		return nil
	case strings.Contains("/"+name, "/node_modules/"):
		return refuse(diag.Problem{File: name, Message: kindFault(name)})
	case !mode.IsRegular():
		return refuse(diag.Problem{File: name, Message: "an upload may have no link or special file. Put the file itself in its place"})
	case repeated:
		return refuse(diag.Problem{File: name, Message: "the archive has two files of this name"})
	case len(a.files) == MaxFiles:
		return errTooMany()
	}
	content, err := open()
	if err != nil {
		return err
	}
	defer content.Close()
	a.files[name], err = io.ReadAll(io.LimitReader(content, int64(MaxBytes-a.size+1)))
	if a.size += len(a.files[name]); a.size > MaxBytes {
		return errTooLarge()
	}
	return err
}

// isLitter says whether a name is one that archivers, editors and git leave among the source.
// A file of credentials is not, since whoever packed it should hear of that.
func isLitter(name string) bool {
	hidden := strings.HasPrefix(name, ".") && name != ".aikit" && name != ".opencode"
	return hidden && !guard.Unreadable(name) || slices.Contains([]string{"__MACOSX", "Thumbs.db", "desktop.ini"}, name)
}

// IsSettings says whether a file of this name belongs at the top of an upload.
func IsSettings(name string) bool {
	return slices.Contains([]string{config.FileName, lockName, "package.json", "tsconfig.json"}, name)
}

// Gathered puts loose source under tools/, with all that is beside it, when nothing else says where the tools are.
func (f Files) Gathered() Files {
	if settings, err := config.ParseUpload(f[config.FileName]); err != nil || len(settings.Project.Include) > 0 {
		return f
	}
	gathered, loose := Files{}, false
	for name, content := range f {
		top, _, nested := strings.Cut(name, "/")
		if slices.Contains([]string{"tools", ".aikit", ".opencode"}, top) || strings.HasPrefix(top, "eventcatalog.chat.") {
			return f
		}
		if loose = loose || !nested && bundle.IsSource(name); !IsSettings(name) {
			name = "tools/" + name
		}
		gathered[name] = content
	}
	if !loose {
		return f
	}
	return gathered
}

// withoutTopFolder strips a folder that holds everything, unless it is where the tools are looked for.
func withoutTopFolder(files Files) Files {
	stripped, top := Files{}, ""
	for name, content := range files {
		folder, rest, inside := strings.Cut(name, "/")
		if !inside || top != "" && folder != top {
			return files
		}
		top, stripped[rest] = folder, content
	}
	holdsTools := slices.ContainsFunc(stripped.names(), func(name string) bool { return strings.HasPrefix(name, "tools/") })
	if top == "tools" && !holdsTools || strings.HasPrefix(top, ".") {
		return files
	}
	return stripped
}
