package config_test

import (
	"strings"
	"testing"

	"github.com/toolrack/toolrack/internal/config"
)

func TestAssistantMistakes(t *testing.T) {
	for setting, want := range map[string]string{
		`docs = ["../notes"]`:                                              "not inside the project",
		`embedding = { model = "m" }`:                                      "it needs a model, and a base_url",
		`embedding = { model = "m", base_url = "localhost:80" }`:           "expected a URL",
		`embedding = { model = "m", base_url = "${URL}", key = "sesame" }`: "Put the key itself in .env",
	} {
		_, err := config.Parse([]byte("[assistant]\n" + setting))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "sesame") {
			t.Errorf("%s: got %v, want %s", setting, err, want)
		}
	}
}
