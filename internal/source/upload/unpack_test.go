package upload_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/toolrack/toolrack/internal/source/upload"
)

// pack makes an archive of each kind. A name that ends in @ is a link, and big.txt is past the limit.
func pack(t testing.TB, names []string) map[string][]byte {
	var zipped, plain, compressed bytes.Buffer
	gz := gzip.NewWriter(&compressed)
	zw, tw := zip.NewWriter(&zipped), tar.NewWriter(io.MultiWriter(&plain, gz))
	for _, name := range names {
		name, link := strings.CutSuffix(name, "@")
		zh, th := &zip.FileHeader{Name: name, Method: zip.Deflate}, &tar.Header{Name: name}
		var content []byte
		if link {
			zh.SetMode(fs.ModeSymlink)
			th.Typeflag, th.Linkname = tar.TypeSymlink, "a.ts"
		} else if name == "big.txt" {
			content = make([]byte, upload.MaxBytes+1)
		}
		th.Size = int64(len(content))
		w, err := zw.CreateHeader(zh)
		if err = errors.Join(err, tw.WriteHeader(th)); err == nil {
			_, err = io.MultiWriter(w, tw).Write(content)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := errors.Join(zw.Close(), tw.Close(), gz.Close()); err != nil {
		t.Fatal(err)
	}
	return map[string][]byte{"a.ZIP": zipped.Bytes(), "a.tar": plain.Bytes(), "a.tgz": compressed.Bytes()}
}

func TestUnpackArchives(t *testing.T) {
	var many strings.Builder
	for i := range upload.MaxFiles + 1 {
		fmt.Fprintf(&many, "%d.ts ", i)
	}
	for _, test := range []struct{ names, want, refused string }{
		{names: "tools/ tools/a.ts", want: "tools/a.ts"},
		{names: "./ ./tools/a.ts ./toolrack.toml", want: "toolrack.toml tools/a.ts"},
		{names: "set/tools/a.ts set/.DS_Store set/.git/HEAD __MACOSX/set/._a.ts", want: "tools/a.ts"},
		{names: "tools/tools/a.ts tools/toolrack.toml", want: "toolrack.toml tools/a.ts"},
		{names: ".opencode/tool/a.ts", want: ".opencode/tool/a.ts"},
		{names: "tools/a.ts .editorconfig .github/workflows/ci.yml", want: "tools/a.ts"},
		{names: "set/a.ts set/lib/b.ts set/package.json", want: "package.json tools/a.ts tools/lib/b.ts"},
		{names: "a.ts tools/b.ts", want: "a.ts tools/b.ts"},
		{names: "eventcatalog.chat.js b.ts", want: "b.ts eventcatalog.chat.js"},
		{names: "tools/a.ts .env", refused: "credentials"},
		{names: "tools/../../a.ts", refused: "inside the upload"},
		{names: "/tools/a.ts", refused: "inside the upload"},
		{names: "tools/b.ts@", refused: "link"},
		{names: "tools/a.ts tools/a.ts", refused: "two files"},
		{names: "tools/a.ts tools/A.ts", refused: "letter case"},
		{names: "set/node_modules/a/a.js", refused: "node_modules"},
		{names: "big.txt", refused: "16 MB"},
		{names: many.String(), refused: "1000 files"},
	} {
		for filename, data := range pack(t, strings.Fields(test.names)) {
			files, err := upload.Unpack(filename, data)
			if test.refused != "" {
				mustHave(t, refusal(t, err), test.refused)
			} else if got := strings.Join(slices.Sorted(maps.Keys(files)), " "); got != test.want {
				t.Errorf("%s of %s: got %q, %v, want %q", filename, test.names, got, err, test.want)
			}
		}
	}
	for filename, data := range pack(t, []string{"tools/a.ts"}) {
		_, err := upload.Unpack(filename, data[:min(100, len(data)-4)])
		mustHave(t, refusal(t, err), "cannot be read")
	}
}

func TestUnpackOneFile(t *testing.T) {
	if files, err := upload.Unpack(`C:\mine\a.ts`, []byte("1")); string(files["tools/a.ts"]) != "1" {
		t.Errorf("got %v, %v", files, err)
	}
	for filename, want := range map[string]string{"a.py": "Python", "a.rar": ".zip"} {
		_, err := upload.Unpack(filename, nil)
		mustHave(t, refusal(t, err), want)
	}
}
