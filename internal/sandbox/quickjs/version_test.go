package quickjs

import (
	"os"
	"runtime/debug"
	"strings"
	"testing"
)

func TestTheEngineIsTheTestedOne(t *testing.T) {
	content, err := os.ReadFile("../../../go.mod")
	if err != nil {
		t.Fatal(err)
	}
	// A second mention would be a replacement.
	if text := string(content); strings.Count(text, engineModule) != 1 || !strings.Contains(strings.Join(strings.Fields(text), " "), engineModule+" "+testedVersion+" ") {
		t.Fatalf("go.mod no longer has %s %s. This package reads the engine's private layouts, and frames.go, source.go and sort.go "+
			"cannot be turned off. Check its files against the new source, change testedVersion, and run FuzzQuickJSON", engineModule, testedVersion)
	}
}

func TestOnlyTheTestedEngineIsTrusted(t *testing.T) {
	for m, want := range map[*debug.Module]bool{
		{Path: engineModule, Version: testedVersion}:                                          true,
		{Path: engineModule, Version: "v99.0.0"}:                                              false,
		{Path: engineModule, Version: testedVersion, Replace: &debug.Module{Path: "../fork"}}: false,
		{Path: "modernc.org/libc", Version: testedVersion}:                                    false,
	} {
		if got := isTestedEngine(&debug.BuildInfo{Deps: []*debug.Module{m}}, true); got != want {
			t.Errorf("%+v: got %v", m, got)
		}
	}
	if isTestedEngine(nil, false) {
		t.Error("a program with no record of its build counts as tested")
	}
}
