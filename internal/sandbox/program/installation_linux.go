package program

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/toolrack/toolrack/internal/host/guard"
	"github.com/toolrack/toolrack/internal/sandbox/confine"
)

// systemFiles are the machine's programs and libraries, and those of its settings that hold nothing private.
const systemFiles = `/bin /sbin /lib /lib32 /lib64 /usr/bin /usr/sbin /usr/lib /usr/lib32 /usr/lib64 /usr/libexec /usr/share
	/usr/local/bin /usr/local/lib /usr/local/lib64 /usr/local/share /nix/store
	/home/linuxbrew/.linuxbrew/Cellar /home/linuxbrew/.linuxbrew/lib /home/linuxbrew/.linuxbrew/opt
	/etc/ld.so.cache /etc/alternatives /etc/localtime /etc/timezone /etc/os-release /etc/passwd /etc/group /etc/nsswitch.conf
	/etc/hosts /etc/services /etc/protocols /etc/mime.types /etc/fonts /etc/python3* /etc/java* /etc/crypto-policies
	/etc/ssl/certs /etc/ssl/cert.pem /etc/ssl/openssl.cnf /etc/pki/ca-trust /etc/pki/tls/certs /etc/pki/tls/openssl.cnf /etc/ca-certificates
	/sys/devices/system/cpu /dev/random /dev/urandom`

// maxHops bounds the links that lead from a command to the program that runs.
const maxHops = 16

// An installation is the files and folders that a program needs in order to run at all, both as spelled and as they really are.
// The program may read and run them without asking, and may not change them.
type installation []string

func findInstallation(programs []string) installation {
	var in installation
	for pattern := range strings.FieldsSeq(systemFiles) {
		found, _ := filepath.Glob(pattern) // the patterns are valid
		in.add("", found...)
	}
	in.add("", confine.LimitFiles()...)
	for _, program := range programs {
		in.addProgram(program, maxHops)
	}
	slices.Sort(in)
	return slices.Compact(in)
}

func (in *installation) add(folder string, names ...string) {
	for _, name := range names {
		path := filepath.Join(folder, name)
		*in = append(*in, path, guard.Real(path))
	}
}

func (in *installation) addProgram(path string, hops int) {
	if hops == 0 {
		return
	}
	in.add("", path)
	folder := guard.Real(filepath.Dir(path))
	prefix := filepath.Dir(folder)
	// Also where it is missing, or the program could write one.
	in.add(prefix, "pyvenv.cfg")
	if settings, err := os.ReadFile(filepath.Join(prefix, "pyvenv.cfg")); err == nil {
		in.add(prefix, "bin", "lib", "lib64")
		for line := range strings.Lines(string(settings)) {
			if name, home, _ := strings.Cut(line, "="); strings.TrimSpace(name) == "home" {
				in.addProgram(filepath.Join(strings.TrimSpace(home), "python3"), hops-1)
			}
		}
	}
	if target, err := os.Readlink(path); err == nil {
		in.addProgram(filepath.Clean(guard.Join(folder, target)), hops-1)
		return
	}
	if before, _, found := strings.Cut(folder, "/node_modules/"); found {
		in.add(before, "node_modules")
	}
	if filepath.Base(folder) == "bin" && isInterpreter(filepath.Base(path)) {
		in.addLibraries(prefix)
	}
}

// addLibraries takes what was installed with an interpreter. A home folder has much else under the same names.
func (in *installation) addLibraries(prefix string) {
	home, _ := os.UserHomeDir() // without one, nothing is in it
	if home = guard.Real(home); prefix != home && prefix != filepath.Join(home, ".local") {
		in.add(prefix, "bin", "lib", "lib64", "libexec", "share", "conf", "ssl/cacert.pem", "ssl/cert.pem", "ssl/openssl.cnf")
		return
	}
	found, _ := filepath.Glob(filepath.Join(prefix, "lib", "*python*")) // a name that is no pattern matches nothing
	in.add("", append(found, filepath.Join(prefix, "lib", "node_modules"))...)
}

func isInterpreter(name string) bool {
	return slices.ContainsFunc([]string{"python", "pypy", "node", "ruby", "perl", "php", "java"}, func(known string) bool { return strings.HasPrefix(name, known) })
}

// interpreterOf returns the program that a script's #! line names, or "".
func interpreterOf(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	line, _ := bufio.NewReader(io.LimitReader(file, 256)).ReadString('\n') // the kernel reads no further
	line, isScript := strings.CutPrefix(line, "#!")
	for word := range strings.FieldsSeq(line) {
		if isScript && filepath.Base(word) != "env" && !strings.HasPrefix(word, "-") && !strings.Contains(word, "=") {
			return word
		}
	}
	return ""
}

// behindShim asks pyenv which program its shim stands for in dir, since the shim would need files from all over the
// home folder. Any other path is returned as it is.
func behindShim(ctx context.Context, dir, path string) (string, error) {
	root, isShim := strings.CutSuffix(filepath.Dir(path), "/shims")
	if !isShim || !strings.HasSuffix(root, "pyenv") || !slices.Contains(filepath.SplitList(os.Getenv("PATH")), filepath.Dir(path)) {
		return path, nil
	}
	pyenv, err := exec.LookPath(filepath.Join(root, "bin", "pyenv"))
	if err != nil {
		pyenv = "pyenv"
	}
	which := exec.CommandContext(ctx, pyenv, "which", filepath.Base(path))
	which.Dir, which.Env = dir, append(os.Environ(), "PYENV_ROOT="+root)
	found, err := which.Output()
	if err != nil {
		return "", fmt.Errorf("%s failed: %w", which, err)
	}
	return strings.TrimSpace(string(found)), nil
}

// programsOf returns the program to run for a path, and then the interpreter that its #! line names, if it has one.
func programsOf(ctx context.Context, dir, path string) ([]string, error) {
	path, err := behindShim(ctx, dir, path)
	if err != nil {
		return nil, err
	}
	interpreter, err := locate(dir, interpreterOf(path))
	if err != nil {
		return []string{path}, nil //nolint:nilerr // It is no script, or it fails when it is run.
	}
	interpreter, err = behindShim(ctx, dir, interpreter)
	return []string{path, interpreter}, err
}

func (in installation) has(path string) bool {
	return slices.ContainsFunc(in, func(part string) bool { return guard.Within(part, path) })
}

func (in installation) liesIn(folder string) bool {
	return slices.ContainsFunc(in, func(part string) bool { return guard.Within(folder, part) })
}

// protecting adds an installation to the files that no grant lets a program write. Its links decide what the next start may read.
type protecting struct {
	guard.Sources
	installation installation
}

func (p protecting) Covers(path string, folder bool) bool {
	return p.installation.has(path) || p.Sources.Covers(path, folder)
}

func (p protecting) Holds(path string) bool {
	return p.installation.liesIn(path) || p.Sources.Holds(path)
}
