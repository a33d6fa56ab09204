package guard

import (
	"path/filepath"
	"runtime"
	"strings"
)

// Fold returns the one spelling of all the names that a file system which ignores letter case takes for the same.
func Fold(path string) string { return strings.ToLower(strings.ToUpper(filepath.ToSlash(path))) }

// Unreadable says whether a path is, or lies in, one of the files that hold credentials.
func Unreadable(path string) bool {
	for name := range strings.SplitSeq(Fold(path), "/") {
		if strings.HasPrefix(name, ".env") || name == ".npmrc" || name == "npmrc" || name == ".toolrack" {
			return true
		}
	}
	return false
}

// ofProcess says whether a path lies in a process's own part of /proc, which shows its environment and memory.
func ofProcess(path string) bool {
	rest, ok := strings.CutPrefix(path, "/proc/")
	return ok && (rest == "kcore" || strings.HasPrefix(rest, "self/") || '0' <= rest[0] && rest[0] <= '9')
}

// isSetting says whether a path is, or lies in, something that decides what toolrack, git, a shell or an MCP client runs.
func isSetting(path string) bool {
	parent := ""
	for name := range strings.SplitSeq(Fold(path), "/") {
		switch name {
		case "toolrack.toml", "toolrack.lock", "package.json", "package-lock.json", "npm-shrinkwrap.json", "pnpm-workspace.yaml",
			"tsconfig.json", "jsconfig.json", "node_modules", ".git", ".gitconfig", ".husky", ".ssh",
			".bashrc", ".bash_profile", ".profile", ".zshrc", ".zshenv", ".zprofile",
			"mcp.json", ".mcp.json", "mcp_config.json", "mcp_settings.json", "cline_mcp_settings.json", "claude_desktop_config.json",
			".claude", ".claude.json", ".cursor", ".vscode", ".gemini", ".codex", ".codeium", ".windsurf", ".zed", ".continue",
			".roo", ".kiro", ".amazonq", "opencode.json", "opencode.jsonc":
			return true
		}
		switch parent + "/" + name {
		case ".opencode/plugin", ".opencode/plugins", ".config/opencode", ".config/git", ".config/zed", ".config/goose":
			return true
		}
		parent = name
	}
	return false
}

// IsOwnSetting is [isSetting] for a path in the project, but for the ordinary files of installed packages.
func IsOwnSetting(path string) bool {
	return isSetting(strings.ReplaceAll("/"+Fold(path), "/node_modules/", "/_/"))
}

// holdsSettings says whether a folder of this name is where some of [isSetting]'s files go.
func holdsSettings(name string) bool { return Fold(name) == ".opencode" || Fold(name) == ".config" }

// isDisguised says whether Windows would take a path for another: by a stream, a short name or a dropped ending.
func isDisguised(path string) bool {
	if runtime.GOOS != "windows" {
		return false
	}
	for name := range strings.SplitSeq(path[len(filepath.VolumeName(path)):], `\`) {
		_, short, _ := strings.Cut(name, "~")
		if strings.Contains(name, ":") || name != "." && strings.TrimRight(name, ". ") != name || short != "" && '1' <= short[0] && short[0] <= '9' {
			return true
		}
	}
	return false
}
