package config_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/toolrack/toolrack/internal/config"
)

// examples gives the manual's code blocks in one language.
func examples(t *testing.T, language string) []string {
	t.Helper()
	page, err := os.ReadFile("../../docs/reference/configuration.md")
	if err != nil {
		t.Fatal(err)
	}
	var blocks []string
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllSubmatch(page, -1) {
		blocks = append(blocks, string(match[1]))
	}
	if len(blocks) == 0 {
		t.Fatalf("the page has no %s example", language)
	}
	return blocks
}

func TestDocumentedSettings(t *testing.T) {
	for _, example := range examples(t, "toml") {
		got, err := config.Parse([]byte(example))
		if err != nil {
			t.Errorf("%s\n%v", example, err)
		} else if strings.HasPrefix(example, "[limits]") && got.Project.Limits.Over(config.DefaultLimits) != config.DefaultLimits {
			t.Errorf("%s\nare not the defaults", example)
		}
	}
}

func TestDocumentedError(t *testing.T) {
	_, err := config.Parse([]byte(strings.Replace(examples(t, "toml")[0], "timeout", "timout", 1)))
	if want := strings.TrimSpace(examples(t, "text")[0]); err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestDocumentedEnv(t *testing.T) {
	env, err := loadEnv(t, examples(t, "dotenv")[0])
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"REGION", "DB_PASSWORD", "COLOUR", "SIGNING_KEY"} {
		if !env.InFile(name) {
			t.Errorf("the example does not set %s", name)
		}
	}
}
