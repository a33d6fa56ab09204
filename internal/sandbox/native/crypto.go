package native

import (
	"crypto"
	"crypto/hkdf"
	"crypto/hmac"
	_ "crypto/md5" // These register their hashes.
	"crypto/pbkdf2"
	"crypto/rand"
	_ "crypto/sha1"
	"crypto/sha256"
	_ "crypto/sha3"
	_ "crypto/sha512"
	"hash"
	mathrand "math/rand/v2"
	"strings"

	_ "golang.org/x/crypto/blake2b"
	_ "golang.org/x/crypto/blake2s"
	_ "golang.org/x/crypto/ripemd160" //nolint:staticcheck // Node has it, and Bitcoin addresses need it.
	"golang.org/x/crypto/scrypt"
)

var hashesByName = []struct {
	name string
	hash crypto.Hash
}{
	{"sha256", crypto.SHA256}, {"sha1", crypto.SHA1}, {"md5", crypto.MD5},
	{"sha512", crypto.SHA512}, {"sha384", crypto.SHA384}, {"sha224", crypto.SHA224},
	{"sha512-224", crypto.SHA512_224}, {"sha512-256", crypto.SHA512_256}, {"ripemd160", crypto.RIPEMD160},
	{"sha3-224", crypto.SHA3_224}, {"sha3-256", crypto.SHA3_256}, {"sha3-384", crypto.SHA3_384}, {"sha3-512", crypto.SHA3_512},
	{"blake2b512", crypto.BLAKE2b_512}, {"blake2s256", crypto.BLAKE2s_256},
}

func listHashes(*State, Args) (any, error) {
	names := []any{}
	for _, known := range hashesByName {
		names = append(names, known.name)
	}
	return names, nil
}

// hashNamed takes Web Crypto's names and OpenSSL's: SHA-256, sha256, RSA-SHA256, sha256WithRSAEncryption.
func hashNamed(name string) (crypto.Hash, error) {
	plain := strings.TrimSuffix(strings.TrimPrefix(strings.ToLower(name), "rsa-"), "withrsaencryption")
	plain = strings.Replace(strings.Replace(plain, "sha-", "sha", 1), "/", "-", 1)
	for _, known := range hashesByName {
		if known.name == plain {
			return known.hash, nil
		}
	}
	return 0, &Error{Name: "TypeError", Code: "ERR_CRYPTO_INVALID_DIGEST", Message: "Invalid digest: " + name}
}

// newHash takes the name of a hash and, for an HMAC, a key.
func newHash(args Args) (hash.Hash, error) {
	kind, err := hashNamed(args.String(0))
	if err != nil {
		return nil, err
	}
	if len(args) > 1 && args[1] != nil {
		return hmac.New(kind.New, args.Bytes(1)), nil
	}
	return kind.New(), nil
}

// digestOnce takes what newHash does, and then the data.
func digestOnce(_ *State, args Args) (any, error) {
	running, err := newHash(args)
	if err != nil {
		return nil, err
	}
	running.Write(args.Bytes(2))
	return running.Sum(nil), nil
}

func startHash(state *State, args Args) (any, error) {
	running, err := newHash(args)
	if err != nil {
		return nil, err
	}
	return state.Hold(running), nil
}

func updateHash(state *State, args Args) (any, error) {
	running, err := Held[hash.Hash](state, args.Int(0))
	if err != nil {
		return nil, err
	}
	running.Write(args.Bytes(1))
	return nil, nil
}

func copyHash(state *State, args Args) (any, error) {
	running, err := Held[hash.Cloner](state, args.Int(0))
	if err != nil {
		return nil, unsupportedCrypto("copying this kind of hash")
	}
	clone, err := running.Clone()
	if err != nil {
		return nil, err
	}
	return state.Hold(clone), nil
}

func endHash(state *State, args Args) (any, error) {
	running, err := Held[hash.Hash](state, args.Int(0))
	if err != nil {
		return nil, err
	}
	state.Release(args.Int(0))
	return running.Sum(nil), nil
}

// fillRandom takes the bytes to fill and, only for a call that must be repeatable, a key.
func fillRandom(_ *State, args Args) (any, error) {
	source := rand.Reader
	if len(args) > 1 && args[1] != nil {
		source = mathrand.NewChaCha8(sha256.Sum256([]byte(args.String(1))))
	}
	_, err := source.Read(args.Bytes(0))
	return nil, err
}

// seededBytes takes a key and a length, and returns what fillRandom would write.
func seededBytes(_ *State, args Args) (any, error) {
	const most = 16 << 20
	if args.Int(1) < 0 || args.Int(1) > most {
		return nil, &Error{Name: "RangeError", Message: "a recorded call may draw 16 MB of random bytes at once"}
	}
	drawn := make([]byte, args.Int(1))
	_, err := fillRandom(nil, Args{drawn, args.String(0)})
	return drawn, err
}

// derivePBKDF2 takes a hash, a password, a salt, the iterations and a length.
func derivePBKDF2(_ *State, args Args) (any, error) {
	kind, err := hashNamed(args.String(0))
	if err != nil || args.Int(4) == 0 {
		return []byte{}, err
	}
	return pbkdf2.Key(kind.New, string(args.Bytes(1)), args.Bytes(2), args.Int(3), args.Int(4))
}

// deriveHKDF takes a hash, a secret, a salt, the info and a length.
func deriveHKDF(_ *State, args Args) (any, error) {
	kind, err := hashNamed(args.String(0))
	if err != nil {
		return nil, err
	}
	key, err := hkdf.Key(kind.New, args.Bytes(1), args.Bytes(2), string(args.Bytes(3)), args.Int(4))
	if err != nil {
		return nil, &Error{Name: "RangeError", Code: "ERR_CRYPTO_INVALID_KEYLEN", Message: "Invalid key length"}
	}
	return key, nil
}

// deriveScrypt takes a password, a salt, N, r, p, a length and the most memory to use.
func deriveScrypt(_ *State, args Args) (any, error) {
	invalid := &Error{Name: "RangeError", Code: "ERR_CRYPTO_INVALID_SCRYPT_PARAMS", Message: "Invalid scrypt params"}
	if 128*args.Float(3)*(args.Float(2)+args.Float(4)+2) > args.Float(6) {
		invalid.Message += ": memory limit exceeded"
		return nil, invalid
	}
	key, err := scrypt.Key(args.Bytes(0), args.Bytes(1), args.Int(2), args.Int(3), args.Int(4), max(1, args.Int(5)))
	if err != nil {
		return nil, invalid
	}
	return key[:args.Int(5)], nil
}

func unsupportedCrypto(what string) error {
	return &Error{Code: "ERR_NOT_SUPPORTED", Message: what + " is not supported in toolrack's sandbox"}
}
