package native

import (
	"crypto/ecdh"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/rsa"
	"math/big"
)

var errKeyOperation = &Error{
	Code:    "ERR_OSSL_EVP_OPERATION_NOT_SUPPORTED_FOR_THIS_KEYTYPE",
	Message: "error:03000096:digital envelope routines::operation not supported for this keytype",
}

// signDigest takes a key, the name of a hash, the digest (for Ed25519 the message), a scheme, and PSS's length of salt.
// The scheme is pss for RSA-PSS and p1363 for ECDSA's two numbers side by side; any other is the key's usual one.
func signDigest(key any, args Args) (any, error) {
	digest, scheme := args.Bytes(2), args.String(3)
	switch private := key.(type) {
	case ed25519.PrivateKey:
		return ed25519.Sign(private, digest), nil
	case *ecdsa.PrivateKey:
		if scheme != "p1363" {
			return ecdsa.SignASN1(rand.Reader, private, digest)
		}
		r, s, err := ecdsa.Sign(rand.Reader, private, digest)
		if err != nil {
			return nil, err
		}
		size := scalarSize(&private.PublicKey)
		return append(r.FillBytes(make([]byte, size)), s.FillBytes(make([]byte, size))...), nil
	case *rsa.PrivateKey:
		kind, err := hashNamed(args.String(1))
		if err != nil {
			return nil, err
		}
		if scheme != "pss" {
			return rsa.SignPKCS1v15(nil, private, kind, digest)
		}
		options, err := pssOptions(args.Int(4))
		if err != nil {
			return nil, err
		}
		return rsa.SignPSS(rand.Reader, private, kind, digest, options)
	}
	return nil, errKeyOperation
}

// verifyDigest takes what signDigest does, and then the signature.
func verifyDigest(key any, args Args) (any, error) {
	digest, scheme, signature := args.Bytes(2), args.String(3), args.Bytes(5)
	switch public := publicHalf(key).(type) {
	case ed25519.PublicKey:
		return ed25519.Verify(public, digest, signature), nil
	case *ecdsa.PublicKey:
		if scheme != "p1363" {
			return ecdsa.VerifyASN1(public, digest, signature), nil
		}
		size := scalarSize(public)
		return len(signature) == 2*size &&
			ecdsa.Verify(public, digest, new(big.Int).SetBytes(signature[:size]), new(big.Int).SetBytes(signature[size:])), nil
	case *rsa.PublicKey:
		kind, err := hashNamed(args.String(1))
		if err != nil {
			return nil, err
		}
		if scheme != "pss" {
			return rsa.VerifyPKCS1v15(public, kind, digest, signature) == nil, nil
		}
		options, err := pssOptions(args.Int(4))
		return err == nil && rsa.VerifyPSS(public, kind, digest, signature, options) == nil, err
	}
	return nil, errKeyOperation
}

func scalarSize(key *ecdsa.PublicKey) int { return (key.Params().BitSize + 7) / 8 }

// pssOptions reads OpenSSL's length of salt, where -1 is that of the hash and -2 is any.
func pssOptions(saltLength int) (*rsa.PSSOptions, error) {
	switch {
	case saltLength == 0:
		return nil, unsupportedCrypto("RSA-PSS without a salt")
	case saltLength < rsa.PSSSaltLengthEqualsHash:
		saltLength = rsa.PSSSaltLengthAuto
	}
	return &rsa.PSSOptions{SaltLength: saltLength}, nil
}

// encryptRSA takes a key, the data, and OAEP's hash and label. With no hash it pads as PKCS #1 v1.5.
func encryptRSA(key any, args Args) (any, error) {
	public, ok := publicHalf(key).(*rsa.PublicKey)
	if !ok {
		return nil, errKeyOperation
	}
	if args.String(2) == "" {
		return rsa.EncryptPKCS1v15(rand.Reader, public, args.Bytes(1)) //nolint:staticcheck // Payment APIs still ask for it.
	}
	kind, err := hashNamed(args.String(2))
	if err != nil {
		return nil, err
	}
	return rsa.EncryptOAEP(kind.New(), rand.Reader, public, args.Bytes(1), args.Bytes(3))
}

// decryptRSA takes a key, the data, and OAEP's hash and label.
func decryptRSA(key any, args Args) (any, error) {
	private, ok := key.(*rsa.PrivateKey)
	if !ok {
		return nil, errKeyOperation
	}
	kind, err := hashNamed(args.String(2))
	if err != nil {
		return nil, err
	}
	plain, err := rsa.DecryptOAEP(kind.New(), nil, private, args.Bytes(1), args.Bytes(3))
	if err != nil {
		return nil, &Error{Code: "ERR_OSSL_RSA_OAEP_DECODING_ERROR", Message: "error:02000079:rsa routines::oaep decoding error"}
	}
	return plain, nil
}

// agreeOnSecret takes a private key and the other side's key.
func agreeOnSecret(key any, args Args) (any, error) {
	other, err := parseKeyDER(args.Bytes(1))
	if err != nil {
		return nil, err
	}
	private, _ := key.(*ecdh.PrivateKey)
	if signing, ok := key.(*ecdsa.PrivateKey); ok {
		private, _ = signing.ECDH()
	}
	public, _ := publicHalf(other).(*ecdh.PublicKey)
	if signing, ok := publicHalf(other).(*ecdsa.PublicKey); ok {
		public, _ = signing.ECDH()
	}
	if private == nil || public == nil || private.Curve() != public.Curve() {
		return nil, &Error{Code: "ERR_CRYPTO_INCOMPATIBLE_KEY", Message: "Incompatible key types for Diffie-Hellman"}
	}
	return private.ECDH(public)
}
