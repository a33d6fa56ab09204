package npm

import (
	"crypto/sha1" // packages from before 2017 have no other hash
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"hash"
	"strings"
)

// newHash returns the hash function that an integrity string names, or nil if the string is malformed.
func newHash(integrity string) hash.Hash {
	algorithm, digest, _ := strings.Cut(integrity, "-")
	var h hash.Hash
	switch algorithm {
	case "sha512":
		h = sha512.New()
	case "sha384":
		h = sha512.New384()
	case "sha256":
		h = sha256.New()
	case "sha1":
		h = sha1.New()
	default:
		return nil
	}
	if sum, err := base64.StdEncoding.DecodeString(digest); err != nil || len(sum) != h.Size() {
		return nil
	}
	return h
}

// strongestHash picks from a Subresource Integrity list. It returns "" if no entry is usable.
func strongestHash(list string) string {
	best, size := "", 0
	for integrity := range strings.FieldsSeq(list) {
		if h := newHash(integrity); h != nil && h.Size() > size {
			best, size = integrity, h.Size()
		}
	}
	return best
}

func formatHash(algorithm string, sum []byte) string {
	return algorithm + "-" + base64.StdEncoding.EncodeToString(sum)
}

func (r release) valid() bool {
	return validName(r.Name) && validVersion(r.Version) && newHash(r.Integrity) != nil
}
