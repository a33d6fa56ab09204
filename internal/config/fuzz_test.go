package config

import (
	"slices"
	"testing"
)

func FuzzGrant(f *testing.F) {
	files := []string{"", "\ufeff[allow]\r\nnet = [\r\n  \"a.com\", # why\r\n]\r\n", "allow = { read = ['.'] }", "allow.run = []\n[limits]\ncpu = \"1s\"", "[allow"}
	for i, text := range []string{"*.Example.com:8080", "./data/../x", "out/", `git "log" -n`, "AWS_*", "orders", "assets", "[::1]:80", `a"\`} {
		f.Add([]byte(files[i%len(files)]), uint8(i), text)
	}
	f.Fuzz(func(t *testing.T, source []byte, index uint8, text string) {
		kind := grantKinds[int(index)%len(grantKinds)]
		spelled, err := kind.parse(text)
		if err != nil {
			_, _ = Parse(source)
			return
		}
		if again, err := kind.parse(spelled); again != spelled {
			t.Fatalf("the %s grant %q is spelled %q, and then %q, %v", kind.name, text, spelled, again, err)
		}
		edited, _, err := grant(source, "", kind, []string{spelled})
		if err != nil {
			return
		}
		if got, err := Parse(edited); err != nil || !slices.Contains(*kind.in(&got.Project.Allow), spelled) {
			t.Errorf("%q lacks the %s grant %q: %v", edited, kind.name, spelled, err)
		}
	})
}
