package oauth

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/pbkdf2"
	"crypto/sha256"
	"fmt"

	"github.com/toolrack/toolrack/internal/team/access"
)

func hash(secret string) []byte {
	sum := sha256.Sum256([]byte(secret))
	return sum[:]
}

// basisOf names the settings that let a person in. It is empty for a stored token, whose row takes its grants with it.
func (s *Server) basisOf(who access.Identity) string {
	switch {
	case who.TokenID != "":
		return ""
	case who.FromProvider():
		return s.providerBasis()
	}
	return s.operatorBasis()
}

func (s *Server) holds(basis string) bool {
	return basis == "" || basis == s.providerBasis() || basis == s.operatorBasis()
}

// digestOperatorToken is slow on purpose, since a person may have chosen the token.
func (s *Server) digestOperatorToken() string {
	digest, _ := pbkdf2.Key(sha256.New, s.OperatorToken, []byte("toolrack's operator token"), 200_000, sha256.Size) // These sizes are valid.
	return fmt.Sprintf("operator %x", digest)
}

func (s *Server) digestOIDC() string {
	// Go's syntax sorts maps, so every replica prints the same.
	return fmt.Sprintf("provider %x", hash(fmt.Sprintf("%#v", s.OIDC)))
}

// sealer encrypts with a code or refresh token. Only the client has that, so neither the database nor the server's key opens the result.
func sealer(secret string) cipher.AEAD {
	block, _ := aes.NewCipher(hash("seal " + secret)) // A hash has the size of a key.
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return aead
}

func seal(text, secret string) []byte {
	if text == "" {
		return nil
	}
	return sealer(secret).Seal(nil, nil, []byte(text), nil)
}

func unseal(sealed []byte, secret string) (string, error) {
	if len(sealed) == 0 {
		return "", nil
	}
	text, err := sealer(secret).Open(nil, nil, sealed, nil)
	return string(text), err
}
