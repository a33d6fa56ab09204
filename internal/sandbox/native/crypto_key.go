package native

import (
	"crypto"
	"crypto/ecdh"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"strings"
)

type privateKey interface{ Public() crypto.PublicKey }

var errKeyFormat = &Error{Code: "ERR_OSSL_UNSUPPORTED", Message: "error:1E08010C:DECODER routines::unsupported"}

// withKey makes a function whose first argument is a key. The others keep their places.
func withKey(use func(key any, args Args) (any, error)) Func {
	return func(_ *State, args Args) (any, error) {
		key, err := parseKeyDER(args.Bytes(0))
		if err != nil {
			return nil, err
		}
		return use(key, args)
	}
}

func publicHalf(key any) any {
	if private, ok := key.(privateKey); ok {
		return private.Public()
	}
	return key
}

// parseKeyDER reads any of the encodings, whose structures cannot be mistaken for each other.
func parseKeyDER(der []byte) (any, error) {
	if key, err := x509.ParsePKIXPublicKey(der); err == nil {
		return key, nil
	}
	if key, err := x509.ParsePKCS8PrivateKey(der); err == nil {
		return key, nil
	}
	if key, err := x509.ParsePKCS1PrivateKey(der); err == nil {
		return key, nil
	}
	if key, err := x509.ParseECPrivateKey(der); err == nil {
		return key, nil
	}
	if key, err := x509.ParsePKCS1PublicKey(der); err == nil {
		return key, nil
	}
	if certificate, err := x509.ParseCertificate(der); err == nil {
		return certificate.PublicKey, nil
	}
	return nil, errKeyFormat
}

// parseKeyPEM returns the first private key in the text, or else the first public one.
func parseKeyPEM(text string) (any, error) {
	var public any
	for block, rest := pem.Decode([]byte(strings.TrimPrefix(text, "\ufeff"))); block != nil; block, rest = pem.Decode(rest) {
		if strings.Contains(block.Type+block.Headers["Proc-Type"], "ENCRYPTED") {
			return nil, unsupportedCrypto("a key with a passphrase (remove it with `openssl pkey`)")
		}
		key, _ := parseKeyDER(block.Bytes)
		if _, ok := key.(privateKey); ok {
			return key, nil
		}
		if public == nil {
			public = key
		}
	}
	if public == nil {
		return nil, errKeyFormat
	}
	return public, nil
}

func curveNamed(name string) (elliptic.Curve, error) {
	for _, curve := range []elliptic.Curve{elliptic.P256(), elliptic.P384(), elliptic.P521()} {
		if curve.Params().Name == name {
			return curve, nil
		}
	}
	return nil, unsupportedCrypto("the curve " + name)
}

// parseRawPublic reads a point on the named curve.
func parseRawPublic(name string, raw []byte) (any, error) {
	switch {
	case name == "X25519":
		return ecdh.X25519().NewPublicKey(raw)
	case name == "Ed25519" && len(raw) == ed25519.PublicKeySize:
		return ed25519.PublicKey(raw), nil
	case name == "Ed25519":
		return nil, errKeyFormat
	}
	curve, err := curveNamed(name)
	if err != nil {
		return nil, err
	}
	if x, y := elliptic.UnmarshalCompressed(curve, raw); x != nil {
		raw = elliptic.Marshal(curve, x, y) //nolint:staticcheck // Nothing newer reads a compressed point.
	}
	return ecdsa.ParseUncompressedPublicKey(curve, raw)
}

// parseRawPrivate reads a scalar or a seed for the named curve.
func parseRawPrivate(name string, raw []byte) (any, error) {
	switch {
	case name == "X25519":
		return ecdh.X25519().NewPrivateKey(raw)
	case name == "Ed25519" && len(raw) == ed25519.SeedSize:
		return ed25519.NewKeyFromSeed(raw), nil
	case name == "Ed25519":
		return nil, errKeyFormat
	}
	curve, err := curveNamed(name)
	if err != nil {
		return nil, err
	}
	return ecdsa.ParseRawPrivateKey(curve, raw)
}

// rawPublic returns the name of a key's curve, and its point.
func rawPublic(key any) (curve string, raw []byte, err error) {
	switch public := publicHalf(key).(type) {
	case *ecdsa.PublicKey:
		raw, err = public.Bytes()
		return public.Params().Name, raw, err
	case ed25519.PublicKey:
		return "Ed25519", public, nil
	case *ecdh.PublicKey:
		return "X25519", public.Bytes(), nil
	}
	return "", nil, unsupportedCrypto("this kind of key")
}

// describeKey returns a key's type, its DER, and its curve or else RSA with the bits and the exponent.
// It passes on the error of whatever made the key.
func describeKey(key any, err error) (any, error) {
	if err != nil {
		return nil, err
	}
	kind, marshal := "public", x509.MarshalPKIXPublicKey
	if _, ok := key.(privateKey); ok {
		kind, marshal = "private", x509.MarshalPKCS8PrivateKey
	}
	der, err := marshal(key)
	if err != nil {
		return nil, err
	}
	if public, ok := publicHalf(key).(*rsa.PublicKey); ok {
		return []any{kind, der, "RSA", public.N.BitLen(), public.E}, nil
	}
	curve, _, err := rawPublic(key)
	return []any{kind, der, curve}, err
}

// importKey takes a format, the key, and for a raw one its curve.
func importKey(_ *State, args Args) (any, error) {
	switch data := args.Bytes(1); args.String(0) {
	case "pem":
		return describeKey(parseKeyPEM(string(data)))
	case "jwk":
		return describeKey(parseJWK(data))
	case "raw":
		return describeKey(parseRawPublic(args.String(2), data))
	case "scalar":
		return describeKey(parseRawPrivate(args.String(2), data))
	default:
		return describeKey(parseKeyDER(data))
	}
}

// exportKey takes a key, an encoding (jwk, raw, spki, pkcs8, pkcs1 or sec1), and whether to write PEM.
func exportKey(key any, args Args) (any, error) {
	switch args.String(1) {
	case "jwk":
		return writeJWK(key)
	case "raw":
		_, raw, err := rawPublic(key)
		return raw, err
	}
	block, err := encodeKey(key, args.String(1))
	if err != nil {
		return nil, err
	}
	if args.Bool(2) {
		return string(pem.EncodeToMemory(&block)), nil
	}
	return block.Bytes, nil
}

func encodeKey(key any, encoding string) (pem.Block, error) {
	rsaPrivate, _ := key.(*rsa.PrivateKey)
	rsaPublic, _ := key.(*rsa.PublicKey)
	ecPrivate, _ := key.(*ecdsa.PrivateKey)
	switch {
	case encoding == "spki":
		der, err := x509.MarshalPKIXPublicKey(key)
		return pem.Block{Type: "PUBLIC KEY", Bytes: der}, err
	case encoding == "pkcs8":
		der, err := x509.MarshalPKCS8PrivateKey(key)
		return pem.Block{Type: "PRIVATE KEY", Bytes: der}, err
	case encoding == "pkcs1" && rsaPrivate != nil:
		return pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(rsaPrivate)}, nil
	case encoding == "pkcs1" && rsaPublic != nil:
		return pem.Block{Type: "RSA PUBLIC KEY", Bytes: x509.MarshalPKCS1PublicKey(rsaPublic)}, nil
	case encoding == "sec1" && ecPrivate != nil:
		der, err := x509.MarshalECPrivateKey(ecPrivate)
		return pem.Block{Type: "EC PRIVATE KEY", Bytes: der}, err
	}
	return pem.Block{}, &Error{
		Code:    "ERR_CRYPTO_INCOMPATIBLE_KEY_OPTIONS",
		Message: "The selected key encoding " + encoding + " cannot be used for this kind of key.",
	}
}

const (
	rsaExponent = 65537
	rsaMinBits  = 1024
	rsaMaxBits  = 16384
)

// generateKey takes the name of a curve, or RSA with the bits and the exponent.
func generateKey(_ *State, args Args) (any, error) {
	switch args.String(0) {
	case "RSA":
		if bits := args.Int(1); bits < rsaMinBits || bits > rsaMaxBits || args.Int(2) != rsaExponent {
			return nil, unsupportedCrypto("making an RSA key outside 1024 to 16384 bits, or with an exponent other than 65537,")
		}
		return describeKey(rsa.GenerateKey(rand.Reader, args.Int(1)))
	case "X25519":
		return describeKey(ecdh.X25519().GenerateKey(rand.Reader))
	case "Ed25519":
		_, key, err := ed25519.GenerateKey(rand.Reader)
		return describeKey(key, err)
	}
	curve, err := curveNamed(args.String(0))
	if err != nil {
		return nil, err
	}
	return describeKey(ecdsa.GenerateKey(curve, rand.Reader))
}
