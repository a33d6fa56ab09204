package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"mime"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/toolrack/toolrack/tool"
)

// saveAttachments writes files into dir and prints their paths. It overwrites nothing: a name that is taken gets a number.
func saveAttachments(dir string, files []tool.Attachment) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for _, file := range files {
		name := fileName(file)
		extension := filepath.Ext(name)
		path := filepath.Join(dir, name)
		err := writeNew(path, file.Data)
		for n := 2; errors.Is(err, fs.ErrExist); n++ {
			path = filepath.Join(dir, fmt.Sprintf("%s-%d%s", strings.TrimSuffix(name, extension), n, extension))
			err = writeNew(path, file.Data)
		}
		if err != nil {
			return err
		}
		fmt.Fprintln(os.Stderr, "Saved", path)
	}
	return nil
}

// fileName gives a plain name that is not hidden, whatever the tool called its file.
func fileName(file tool.Attachment) string {
	if name := strings.TrimLeft(printable(filepath.Base(file.Name)), "."); filepath.IsLocal(name) {
		return name
	}
	extensions, _ := mime.ExtensionsByType(file.MediaType) // none for an unknown type
	kind, _, _ := strings.Cut(file.MediaType, ";")
	// Of .jfif, .jpe and .jpeg, the one that the type is named after.
	if i := slices.Index(extensions, "."+filepath.Base(kind)); i >= 0 {
		return "file" + extensions[i]
	}
	if len(extensions) > 0 {
		return "file" + extensions[0]
	}
	return "file"
}

func writeNew(path string, data []byte) error {
	out, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = out.Write(data)
	return errors.Join(err, out.Close())
}
