package cli_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/toolrack/toolrack/internal/testenv"
)

// TestDocs follows each page from top to bottom in a folder of its own. A block whose first line is a comment with
// a file's name is saved as that file. In a console block, each command must print what follows it, where … is any text.
func TestDocs(t *testing.T) {
	shell := testenv.Program(t, "sh")
	pages, err := filepath.Glob("../docs/*.md")
	if err != nil || len(pages) == 0 {
		t.Fatalf("no pages: %v", err)
	}
	blockPattern := regexp.MustCompile("(?ms)^```(\\w+)\n(.*?)\n```$")
	filePattern := regexp.MustCompile(`^(?://|#|--) ([\w./-]*\.\w+)\n`)
	for _, page := range append(pages, "../README.md") {
		t.Run(filepath.Base(page), func(t *testing.T) {
			text, err := os.ReadFile(page)
			if err != nil {
				t.Fatal(err)
			}
			dir := t.TempDir()
			for _, block := range blockPattern.FindAllStringSubmatch(string(text), -1) {
				if name := filePattern.FindStringSubmatch(block[2]); name != nil {
					save(t, filepath.Join(dir, name[1]), strings.TrimPrefix(block[2], name[0])+"\n")
				}
				if block[1] != "console" {
					continue
				}
				for _, example := range strings.Split("\n"+block[2], "\n$ ")[1:] {
					line, want, _ := strings.Cut(example, "\n")
					got, _ := run(t, dir, shell, "-c", line)
					if pattern := strings.ReplaceAll(regexp.QuoteMeta(want), "…", ".*"); !regexp.MustCompile("^" + pattern + "\n?$").MatchString(got) {
						t.Errorf("%s\ngot:\n%s\nwant:\n%s", line, got, want)
					}
				}
			}
		})
	}
}

func save(t *testing.T, path, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
}
