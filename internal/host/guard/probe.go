package guard

import (
	"path/filepath"
	"slices"
	"strings"
)

// credentialPaths are where people and their programs keep keys, besides the files that [Unreadable] knows.
var credentialPaths = strings.Fields(`.aws .azure .boto .s3cfg .oci .ssh .gnupg .kube .docker .netrc _netrc .pgpass .my.cnf .pypirc
	.yarnrc .yarnrc.yml .git-credentials .vault-token .terraform.d .terraformrc .password-store .databrickscfg .snowflake
	.config/gcloud .config/gh .config/hub .config/doctl .config/rclone .config/containers .config/op .config/git/credentials
	.cargo/credentials.toml .gem/credentials .m2/settings.xml .gradle/gradle.properties .cache/huggingface/token
	appdata/roaming/gcloud library/keychains .local/share/keyrings run/secrets etc/shadow etc/ssh etc/ssl/private
	id_rsa id_ecdsa id_ed25519 kubeconfig application_default_credentials.json`)

// isCredentials says whether a path is, or lies in, a usual place for keys. It can be granted, but no message advises that.
func isCredentials(path string) bool {
	path = "/" + Fold(path) + "/"
	return slices.ContainsFunc(credentialPaths, func(known string) bool { return strings.Contains(path, "/"+known+"/") })
}

// holdsCredentials says whether a folder is the one in which such a place would be, as ~/.config is.
func holdsCredentials(folder string) bool {
	return slices.ContainsFunc(credentialPaths, func(known string) bool {
		return strings.HasPrefix(known, Fold(filepath.Base(folder))+"/")
	})
}

// isAmbient says whether a path is one at which packages look for their user's settings, or for facts about the machine.
func isAmbient(path string) bool {
	folded := Fold(path)
	ofSystem := func(folder string) bool { return strings.HasPrefix(strings.TrimPrefix(folded, "/private"), folder) }
	return filepath.IsAbs(path) && (strings.Contains(folded, "/.") || isCredentials(path) || slices.ContainsFunc([]string{"/etc/", "/proc/", "/sys/", "/usr/bin/ldd"}, ofSystem))
}
