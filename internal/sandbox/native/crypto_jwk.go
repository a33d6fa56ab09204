package native

import (
	"bytes"
	"crypto/ecdh"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rsa"
	"encoding/base64"
	"encoding/json"
	"math/big"
	"slices"
	"strings"
)

// A jwk is an asymmetric JSON Web Key, of RFC 7518 and RFC 8037.
type jwk struct {
	Kty string   `json:"kty"`
	Crv string   `json:"crv,omitempty"`
	X   jwkBytes `json:"x,omitempty"`
	Y   jwkBytes `json:"y,omitempty"`
	N   jwkBytes `json:"n,omitempty"`
	E   jwkBytes `json:"e,omitempty"`
	D   jwkBytes `json:"d,omitempty"`
	P   jwkBytes `json:"p,omitempty"`
	Q   jwkBytes `json:"q,omitempty"`
	DP  jwkBytes `json:"dp,omitempty"`
	DQ  jwkBytes `json:"dq,omitempty"`
	QI  jwkBytes `json:"qi,omitempty"`
}

type jwkBytes []byte

func (b jwkBytes) MarshalText() ([]byte, error) {
	return base64.RawURLEncoding.AppendEncode(nil, b), nil
}

// UnmarshalText takes plain base64 too, as Node does, since some providers publish their keys that way.
func (b *jwkBytes) UnmarshalText(text []byte) (err error) {
	*b, err = base64.RawURLEncoding.DecodeString(strings.NewReplacer("+", "-", "/", "_", "=", "").Replace(string(text)))
	return err
}

func (b jwkBytes) number() *big.Int { return new(big.Int).SetBytes(b) }

const uncompressedPoint = 4

var errInvalidJWK = &Error{Name: "TypeError", Code: "ERR_CRYPTO_INVALID_JWK", Message: "Invalid JWK data"}

func parseJWK(text []byte) (any, error) {
	var given jwk
	if json.Unmarshal(text, &given) != nil {
		return nil, errInvalidJWK
	}
	point := given.X
	switch given.Kty {
	case "RSA":
		return given.rsaKey()
	case "EC":
		point = slices.Concat(jwkBytes{uncompressedPoint}, given.X, given.Y)
	case "OKP":
	default:
		return nil, errInvalidJWK
	}
	if given.D == nil {
		return parseRawPublic(given.Crv, point)
	}
	key, err := parseRawPrivate(given.Crv, given.D)
	if err != nil {
		return nil, err
	}
	if _, derived, _ := rawPublic(key); !bytes.Equal(derived, point) {
		return nil, errInvalidJWK
	}
	return key, nil
}

func (j *jwk) rsaKey() (any, error) {
	if len(j.N) == 0 || len(j.E) == 0 || j.E.number().BitLen() > 31 {
		return nil, errInvalidJWK
	}
	public := rsa.PublicKey{N: j.N.number(), E: int(j.E.number().Int64())}
	if j.D == nil {
		return &public, nil
	}
	key := &rsa.PrivateKey{PublicKey: public, D: j.D.number(), Primes: []*big.Int{j.P.number(), j.Q.number()}}
	key.Precompute()
	if key.Validate() != nil {
		return nil, errInvalidJWK
	}
	return key, nil
}

func writeJWK(key any) (written jwk, err error) {
	if public, ok := publicHalf(key).(*rsa.PublicKey); ok {
		written = jwk{Kty: "RSA", N: public.N.Bytes(), E: big.NewInt(int64(public.E)).Bytes()}
	} else {
		written.Kty = "OKP"
		if written.Crv, written.X, err = rawPublic(key); err != nil {
			return written, err
		}
	}
	if _, ok := publicHalf(key).(*ecdsa.PublicKey); ok {
		both := written.X[1:]
		written.Kty, written.X, written.Y = "EC", both[:len(both)/2], both[len(both)/2:]
	}
	switch private := key.(type) {
	case *rsa.PrivateKey:
		values := private.Precomputed
		written.D, written.P, written.Q = private.D.Bytes(), private.Primes[0].Bytes(), private.Primes[1].Bytes()
		written.DP, written.DQ, written.QI = values.Dp.Bytes(), values.Dq.Bytes(), values.Qinv.Bytes()
	case *ecdsa.PrivateKey:
		written.D, err = private.Bytes()
	case ed25519.PrivateKey:
		written.D = private.Seed()
	case *ecdh.PrivateKey:
		written.D = private.Bytes()
	}
	return written, err
}
