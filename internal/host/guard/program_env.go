package guard

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// BaseEnv returns the host's variables that programs need in order to work at all.
func BaseEnv() map[string]string {
	env := map[string]string{}
	for name := range strings.FieldsSeq(`PATH HOME USER LOGNAME TMPDIR TZ LANG LANGUAGE LC_ALL LC_CTYPE LC_COLLATE
		SystemRoot SystemDrive ComSpec PATHEXT TEMP TMP USERPROFILE APPDATA LOCALAPPDATA`) {
		if value, ok := os.LookupEnv(name); ok {
			env[name] = value
		}
	}
	// A relative entry would find a program's helpers in a folder that the tool can write.
	folders := slices.DeleteFunc(filepath.SplitList(env["PATH"]), func(folder string) bool { return !filepath.IsAbs(folder) })
	env["PATH"] = strings.Join(folders, string(filepath.ListSeparator))
	return env
}

// steers says whether a variable can make programs load or run other code, or send their credentials elsewhere.
func steers(name, value string) bool {
	name = strings.ToUpper(name)
	listed := func(list string, matches func(name, entry string) bool) bool {
		return slices.ContainsFunc(strings.Fields(list), func(entry string) bool { return matches(name, entry) })
	}
	if listed(`NODE_ENV GIT_AUTHOR_ GIT_COMMITTER_ GIT_TERMINAL_PROMPT GIT_OPTIONAL_LOCKS GIT_LITERAL_PATHSPECS GIT_MERGE_AUTOEDIT
		GIT_LFS_SKIP_SMUDGE GIT_TEST_DISALLOW_ABBREVIATED_OPTIONS PYTHONUNBUFFERED PYTHONIOENCODING PYTHONUTF8`, strings.HasPrefix) ||
		strings.HasSuffix(name, "PAGER") && (value == "" || value == "cat") {
		return false
	}
	return listed(`LD_ DYLD_ GIT_ NODE_ NPM_ YARN_ PNPM_ COREPACK_ BUN_ DENO_ PYTHON PIP_ UV_ PERL RUBY GEM_ BUNDLE_ LUA_ PHP BASH XDG_ SSH_ SSL_
			OPENSSL_ GLIBC_ GCONV_ MALLOC_ LESS CARGO_ RUSTC RUSTUP_ RUSTDOC CGO_ DOTNET_ COR_ CORECLR_ DOCKER_ CLOUDSDK_ TF_CLI_ AWS_ENDPOINT_`, strings.HasPrefix) ||
		listed(`PATH HOME OPTIONS OPTS OPT FLAGS PAGER EDITOR BROWSER PROXY ASKPASS CONFIG CONFIG_DIR CONFIG_FILE COMMAND _CMD _RSH SHELL
			PRELOAD STARTUP _CA_BUNDLE APPDATA`, strings.HasSuffix) ||
		listed(`ENV IFS PS4 SHELLOPTS ZDOTDIR VISUAL CC CXX LD AR MAKE MAKEFILES GOROOT GOENV GOTOOLCHAIN GOCACHEPROG GH_HOST WGETRC PSQLRC
			VIMINIT EXINIT ZIP UNZIP GZIP TERMINFO HOSTALIASES TMPDIR TEMP TMP COMSPEC PATHEXT SYSTEMROOT USERPROFILE`,
			func(name, entry string) bool { return name == entry })
}

func (g *Guard) isOwnPlaceholder(name, value string) bool {
	return slices.ContainsFunc(g.hidden, func(s *secret) bool { return s.name == name && s.placeholder == value })
}

// CheckGivenEnv refuses a placeholder in the variables that a tool has chosen for a program. Those that merely came along
// with a copy of all of process.env are only reported, and [Guard.ProgramEnv] leaves them out.
func (g *Guard) CheckGivenEnv(env map[string]string, report func(*Denial)) error {
	copied := len(env) > 1
	for name, value := range g.variables {
		copied = copied && env[name] == value
	}
	for name, value := range env {
		if err := g.CheckUnswapped([]byte(value), "to a program"); err != nil {
			if !copied || !g.isOwnPlaceholder(name, value) {
				return err
			}
			report(err.(*Denial)) //nolint:errorlint // It is never wrapped.
		}
	}
	return nil
}

// ProgramEnv returns the environment of a program, from the variables that the tool passes. Each that is left out
// for want of a grant is reported.
func (g *Guard) ProgramEnv(program string, given map[string]string, report func(*Denial)) ([]string, error) {
	env := BaseEnv()
	for name, value := range given {
		if name == "" || strings.Contains(name, "=") || g.isOwnPlaceholder(name, value) {
			continue
		}
		if err := g.CheckUnswapped([]byte(name+"="+value), "to a program"); err != nil {
			return nil, err
		}
		granted, isGranted := g.variables[name]
		switch {
		case isGranted && granted == value, slices.Contains(g.options.Toolset.Allow.Env, name), !steers(name, value):
			env[name] = value
		case env[name] != value:
			denial := g.deny("set "+name+" for a program", "env", name)
			denial.Hint = "It can change what the program runs, so it was left out"
			report(denial)
		}
	}
	// A tool that writes files could lay out a bare repository, whose settings name commands for git to run.
	if _, set := env["GIT_CONFIG_COUNT"]; !set && len(g.options.Toolset.Allow.Write) > 0 && strings.TrimSuffix(filepath.Base(program), ".exe") == "git" {
		env["GIT_CONFIG_COUNT"], env["GIT_CONFIG_KEY_0"], env["GIT_CONFIG_VALUE_0"] = "1", "safe.bareRepository", "explicit"
	}
	var list []string
	for _, name := range slices.Sorted(maps.Keys(env)) {
		list = append(list, name+"="+env[name])
	}
	return list, nil
}
