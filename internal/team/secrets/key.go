package secrets

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/toolrack/toolrack/tool"
)

const keySize = 32

// A key encrypts secrets. Its id is stored beside each, so that a wrong key is told from damage.
type key struct {
	id   string
	text string
	aead cipher.AEAD
}

func parseKey(what, text string) (*key, error) {
	text = strings.TrimSpace(text)
	raw, err := hex.DecodeString(text)
	if err != nil || len(raw) != keySize {
		return nil, tool.Errorf(tool.InvalidInput, "%s must be 64 hex digits. To make a key: openssl rand -hex 32", what)
	}
	block, err := aes.NewCipher(raw)
	if err != nil {
		return nil, err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	digest := sha256.Sum256(append([]byte("toolrack key id\x00"), raw...))
	return &key{id: hex.EncodeToString(digest[:8]), text: text, aead: aead}, err
}

func randomKey() (*key, error) {
	raw := make([]byte, keySize)
	rand.Read(raw)
	return parseKey("a new key", hex.EncodeToString(raw))
}

func (k *key) seal(tenant, name string, value []byte) []byte {
	return k.aead.Seal(nil, nil, value, []byte(tenant+"\x00"+name))
}

func (k *key) open(s sealedSecret) ([]byte, error) {
	value, err := k.aead.Open(nil, nil, s.sealed, []byte(s.tenant+"\x00"+s.name))
	if err != nil {
		return nil, tool.Errorf(tool.Unavailable, "the secret %s of %s is damaged. Set it again, or delete it", s.name, s.tenant)
	}
	return value, nil
}

// A keyring finds the key that was given or, without one, the key in a file.
// The file is read at each use, since another process may have rotated it.
type keyring struct {
	file string

	mu sync.Mutex
	// given holds TOOLRACK_KEY and each key that this process has rotated to. The one in use is last.
	given []*key
}

func (k *keyring) givenKeys() []*key {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.given
}

func (k *keyring) usesFile() bool { return k.file != "" && len(k.givenKeys()) == 0 }

// spare is where a new key waits until the database has taken it up. It has the key's id in its name,
// so that no rotation overwrites a key that another has left in use.
func (k *keyring) spare(id string) string { return k.file + "." + id }

// find returns the key that has the id.
func (k *keyring) find(id string) (*key, error) {
	known := k.givenKeys()
	if k.usesFile() {
		// The spare comes first, since it may be renamed to the other at any moment.
		for _, file := range []string{k.spare(id), k.file} {
			if found, err := readKey(file); err == nil {
				known = append(known, found)
			} else if !errors.Is(err, fs.ErrNotExist) {
				return nil, err
			}
		}
	}
	for _, candidate := range known {
		if candidate.id == id {
			return candidate, nil
		}
	}
	return nil, tool.Errorf(tool.Unavailable,
		"the stored secrets were encrypted with a key that this process does not have. Set TOOLRACK_KEY to that key and start it again")
}

// first returns the key for a database that has no secrets. The caller holds the database's lock on them.
func (k *keyring) first() (*key, error) {
	if given := k.givenKeys(); len(given) > 0 {
		return given[len(given)-1], nil
	}
	if k.file == "" {
		return nil, tool.Errorf(tool.Unavailable, "storing a secret needs a key. Set TOOLRACK_KEY to 64 hex digits: openssl rand -hex 32")
	}
	if found, err := readKey(k.file); !errors.Is(err, fs.ErrNotExist) {
		return found, err
	}
	made, err := randomKey()
	if err == nil {
		err = k.stage(made)
	}
	if err == nil {
		err = k.promote(made)
	}
	return made, err
}

// stage makes a key one that find knows, before anything is encrypted with it.
func (k *keyring) stage(next *key) error {
	if !k.usesFile() {
		k.mu.Lock()
		defer k.mu.Unlock()
		k.given = append([]*key{next}, k.given...)
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(k.file), 0o700); err != nil {
		return keyFileError(err)
	}
	file, err := os.OpenFile(k.spare(next.id), os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return keyFileError(err)
	}
	_, err = fmt.Fprintln(file, next.text)
	err = errors.Join(err, file.Sync(), file.Close())
	if folder, err := os.Open(filepath.Dir(k.file)); err == nil {
		_ = errors.Join(folder.Sync(), folder.Close()) // Windows cannot sync a folder.
	}
	return keyFileError(err)
}

// promote puts a staged key in the place of the old one.
func (k *keyring) promote(next *key) error {
	if !k.usesFile() {
		k.mu.Lock()
		defer k.mu.Unlock()
		k.given = append(k.given, next)
		return nil
	}
	return keyFileError(os.Rename(k.spare(next.id), k.file))
}

func readKey(file string) (*key, error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, keyFileError(err)
	}
	return parseKey("the key file "+filepath.Base(file), string(text))
}

func keyFileError(err error) error {
	if err == nil {
		return nil
	}
	return &tool.Error{Code: tool.Unavailable, Message: "the key of the secrets: " + err.Error(), Cause: err}
}
