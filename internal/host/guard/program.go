package guard

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"mvdan.cc/sh/v3/shell"
)

// runGrants returns each run grant as words. Quotes keep an argument with a space together.
func (g *Guard) runGrants() (grants [][]string) {
	for _, grant := range g.options.Toolset.Allow.Run {
		words := strings.Fields(grant)
		if strings.ContainsAny(grant, `'"`) {
			words, _ = shell.Fields(grant, func(string) string { return "" }) // what cannot be read grants nothing
		}
		if len(words) > 0 {
			grants = append(grants, words)
		}
	}
	return grants
}

// RunsPrograms says whether the toolset has any run grant.
func (g *Guard) RunsPrograms() bool { return len(g.options.Toolset.Allow.Run) > 0 }

func isBare(program string) bool { return filepath.Base(program) == program }

// locateProgram returns a program's file, or "". Its last name is kept, since one file may be several programs.
func locateProgram(dir, program string) string {
	if isBare(program) {
		found, err := exec.LookPath(program)
		if err != nil {
			return ""
		}
		program = found
	}
	path, _ := resolve(dir, program, false) // empty if it leads nowhere
	return path
}

func isScript(word string) bool {
	return slices.Contains([]string{".sh", ".bash", ".py", ".js", ".mjs", ".cjs", ".ts", ".mts", ".rb", ".pl", ".php", ".ps1", ".jar", ".awk"}, filepath.Ext(word))
}

// Scripts returns the absolute paths of a command's own code: its program, unless that is found on PATH, and the scripts among its arguments.
func Scripts(dir string, command []string) (paths []string) {
	for i, word := range command {
		if i == 0 && !isBare(word) || i > 0 && isScript(word) {
			paths = append(paths, filepath.Clean(Join(dir, word)))
		}
	}
	return paths
}

// programFiles returns the files and folders that decide what toolrack itself and the run grants are.
func (g *Guard) programFiles(dir string) (paths []string) {
	if self, err := os.Executable(); err == nil {
		paths = append(paths, self)
	}
	for _, grant := range g.runGrants() {
		if isBare(grant[0]) {
			for _, folder := range filepath.SplitList(os.Getenv("PATH")) {
				if filepath.IsAbs(folder) {
					paths = append(paths, filepath.Join(Real(folder), grant[0]))
				}
			}
		}
		paths = append(paths, Scripts(dir, grant)...)
	}
	return paths
}

// CheckFolder returns where a program's working folder is. It must be the project's, or granted.
func (g *Guard) CheckFolder(path string) (string, error) {
	// Even a shell string of built-in commands alone would see the host's variables.
	if g.options.Upload != nil {
		return "", denyUpload("run programs", "run", "")
	}
	f := g.files()
	resolved, err := resolve(f.dir, path, true)
	if err == nil && resolved != f.dir {
		_, err = g.check(resolved, Read)
	}
	return resolved, err
}

// CheckCommand returns the file to run for a command in dir, which has passed [Guard.CheckFolder].
// A name is looked up on the host's own PATH.
func (g *Guard) CheckCommand(command []string, dir string) (string, error) {
	if err := g.CheckUnswapped([]byte(strings.Join(command, " ")), "to a program"); err != nil {
		return "", err
	}
	project, wanted := g.files().dir, locateProgram(dir, command[0])
	var refusal error = g.DenyCommand(command, dir)
	for _, grant := range g.runGrants() {
		if len(command) < len(grant) || !slices.Equal(grant[1:], command[1:len(grant)]) {
			continue
		}
		if (!isBare(grant[0]) || grant[0] != command[0]) && (wanted == "" || wanted != locateProgram(project, grant[0])) {
			continue
		}
		switch {
		case dir != project && slices.ContainsFunc(grant[1:], func(word string) bool { return isScript(word) && !filepath.IsAbs(word) }):
			refusal = &Denial{Action: "run " + strings.Join(grant, " ") + " in " + dir, Hint: "The grant names a script, which is another file from there"}
		case wanted == "":
			return "", syscall.ENOENT
		default:
			return wanted, nil
		}
	}
	return "", refusal
}

// MayGrantCommand says whether some grant could cover a command of which only the first words are known.
func (g *Guard) MayGrantCommand(start []string) bool {
	return slices.ContainsFunc(g.runGrants(), func(grant []string) bool {
		known := min(len(grant), len(start))
		return filepath.Base(grant[0]) == filepath.Base(start[0]) && slices.Equal(grant[1:known], start[1:known])
	})
}

// DenyCommand returns the denial of a command. It proposes the subcommand or script too, where the program has such.
func (g *Guard) DenyCommand(command []string, dir string) *Denial {
	words := []string{command[0]}
	if !isBare(command[0]) {
		if words[0] = g.files().short(filepath.Clean(Join(dir, command[0]))); !filepath.IsAbs(words[0]) {
			words[0] = "./" + filepath.ToSlash(words[0])
		}
	}
	hasSubcommands := slices.Contains(strings.Fields("aws az brew bun cargo docker gcloud gh git glab go helm kubectl npm npx pip pnpm terraform uv yarn"), command[0])
	if len(command) > 1 && !strings.HasPrefix(command[1], "-") && (hasSubcommands || isScript(command[1])) {
		words = append(words, command[1])
	}
	for i, word := range words {
		if strings.ContainsAny(word, ` '"`) {
			words[i] = shellQuote(word)
		}
	}
	proposal := strings.Join(words, " ")
	return g.deny("run "+proposal, "run", proposal)
}

// Which returns the file of a program that some grant names.
func (g *Guard) Which(program string) (string, error) {
	if g.options.Upload != nil {
		return "", denyUpload("run "+program, "run", program)
	}
	if command := []string{program}; !g.MayGrantCommand(command) || !isBare(program) {
		return g.CheckCommand(command, g.files().dir)
	}
	return exec.LookPath(program)
}
