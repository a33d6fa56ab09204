package cli

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/toolrack/toolrack/cli/internal/scaffold"
)

const (
	tokenVariable = "TOOLRACK_TOKEN"
	dataDir       = ".toolrack"
	tokenFile     = dataDir + "/token.sha256"
)

// A serverToken is the operator's token, known by its SHA-256.
type serverToken struct {
	digest []byte
	// fresh is the token itself, when it has just been made.
	fresh string
}

// findToken takes the first of these: the given token, the given digest, the project's, a new one.
func findToken(dir, given string, digest []byte) (serverToken, error) {
	if given != "" {
		return serverToken{digest: digestOf(given)}, nil
	}
	if digest != nil {
		return serverToken{digest: digest}, nil
	}
	stored, err := os.ReadFile(filepath.Join(dir, tokenFile))
	if errors.Is(err, fs.ErrNotExist) {
		fresh := "trk_" + rand.Text()
		return serverToken{digestOf(fresh), fresh}, nil
	}
	if err != nil {
		return serverToken{}, err
	}
	if digest, err = hex.DecodeString(strings.TrimSpace(string(stored))); err != nil || len(digest) != sha256.Size {
		return serverToken{}, fmt.Errorf("%s is damaged. Delete it to have a new token made", tokenFile)
	}
	return serverToken{digest: digest}, nil
}

func digestOf(token string) []byte {
	digest := sha256.Sum256([]byte(token))
	return digest[:]
}

// keep stores the digest in the project's data folder, which ignores itself in git.
func (t serverToken) keep(dir string) error {
	err := os.MkdirAll(filepath.Join(dir, dataDir), 0o700)
	if err == nil {
		err = os.WriteFile(filepath.Join(dir, dataDir, ".gitignore"), []byte("*\n"), 0o644)
	}
	if err == nil {
		err = scaffold.WriteNew(filepath.Join(dir, tokenFile), fmt.Appendf(nil, "%x\n", t.digest), 0o600)
	}
	if err != nil {
		return fmt.Errorf("keeping the new token's hash: %w. Set %s to serve without it", err, tokenVariable)
	}
	return nil
}
