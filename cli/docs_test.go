package cli_test

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/toolrack/toolrack/internal/testenv"
)

// TestDocs follows each page from top to bottom in a folder of its own. A block whose first line is a comment with
// a file's name is saved as that file. In a console block, each command must print what follows it, where … is any text.
// It must also succeed, unless its line ends with a comment such as "# exits with 1".
func TestDocs(t *testing.T) {
	shell := testenv.Program(t, "sh")
	pages, err := doublestar.FilepathGlob("../docs/**/*.md")
	if err != nil || len(pages) == 0 {
		t.Fatalf("no pages: %v", err)
	}
	blockPattern := regexp.MustCompile("(?ms)^```(\\w+)\n(.*?)\n```$")
	filePattern := regexp.MustCompile(`^(?://|#|--) ([\w./-]*\.\w+)\n`)
	for _, page := range append(pages, "../README.md") {
		t.Run(strings.TrimPrefix(page, "../"), func(t *testing.T) {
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
					got, err := run(t, dir, shell, "-c", line)
					if _, stated, _ := strings.Cut(line, "# exits with "); (err == nil) != (stated == "") || err != nil && err.Error() != "exit status "+stated {
						t.Errorf("%s\nended with %v", line, err)
					}
					if pattern := strings.ReplaceAll(regexp.QuoteMeta(want), "…", ".*"); !regexp.MustCompile("^" + pattern + "\n?$").MatchString(got) {
						t.Errorf("%s\ngot:\n%s\nwant:\n%s", line, got, want)
					}
				}
			}
		})
	}
}

// TestDocsLinks holds each link between pages to a file and a heading that exist.
func TestDocsLinks(t *testing.T) {
	pages, err := doublestar.FilepathGlob("../{docs/**/*,*,bench/README}.md")
	if err != nil || len(pages) == 0 {
		t.Fatalf("no pages: %v", err)
	}
	code, link := regexp.MustCompile("(?ms)^```.*?^```$"), regexp.MustCompile(`\]\(([\w./-]*)(?:#([\w-]+))?\)`)
	for _, page := range pages {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range link.FindAllStringSubmatch(code.ReplaceAllString(string(text), ""), -1) {
			target := filepath.Join(filepath.Dir(page), cmp.Or(match[1], filepath.Base(page)))
			if _, err := os.Stat(target); err != nil || match[2] != "" && !hasHeading(target, match[2]) {
				t.Errorf("%s: the link %s leads nowhere", page, match[0][1:])
			}
		}
	}
}

func hasHeading(page, anchor string) bool {
	text, _ := os.ReadFile(page) // a folder has none
	for line := range strings.Lines(strings.ToLower(string(text))) {
		title := regexp.MustCompile(`[^\w -]`).ReplaceAllString(line, "")
		if strings.HasPrefix(line, "#") && strings.ReplaceAll(strings.TrimSpace(title), " ", "-") == anchor {
			return true
		}
	}
	return false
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
