package native

import (
	"bytes"
	"crypto/hmac"
	"unicode/utf8"

	"golang.org/x/net/idna"
)

// Lookup returns the function with that name, or nil.
func Lookup(name string) Func { return funcs[name] }

// funcs is all that JavaScript can call. A name starts with the subject of the file that has the function.
var funcs = map[string]Func{
	// The functions behind Node's Buffer. An encoding arrives under its one proper name.
	"buffer.encode": func(_ *State, a Args) (any, error) { return bufferEncode(a.String(0), a.String(1)), nil },
	"buffer.decode": func(_ *State, a Args) (any, error) { return bufferDecode(bufferRange(a, 2), a.String(1)) },
	"buffer.write":  bufferWrite,
	// A lone surrogate takes three bytes, as the replacement character does.
	"buffer.utf8Length": func(_ *State, a Args) (any, error) { return len(a.String(0)), nil },
	"buffer.compare":    func(_ *State, a Args) (any, error) { return bytes.Compare(a.Bytes(0), a.Bytes(1)), nil },
	"buffer.search":     bufferSearch,
	"buffer.fill":       bufferFill,
	"buffer.swap":       bufferSwap,
	"buffer.isUtf8":     func(_ *State, a Args) (any, error) { return utf8.Valid(a.Bytes(0)), nil },
	"buffer.isAscii":    bufferIsASCII,

	"crypto.hashes":       listHashes,
	"crypto.digest":       digestOnce,
	"crypto.hashStart":    startHash,
	"crypto.hashUpdate":   updateHash,
	"crypto.hashCopy":     copyHash,
	"crypto.hashEnd":      endHash,
	"crypto.fill":         fillRandom,
	"crypto.seeded":       seededBytes,
	"crypto.equal":        func(_ *State, args Args) (any, error) { return hmac.Equal(args.Bytes(0), args.Bytes(1)), nil },
	"crypto.pbkdf2":       derivePBKDF2,
	"crypto.hkdf":         deriveHKDF,
	"crypto.scrypt":       deriveScrypt,
	"crypto.cipherStart":  startCipher,
	"crypto.cipherUpdate": updateCipher,
	"crypto.cipherEnd":    endCipher,
	// JavaScript keeps each asymmetric key as DER, in PKCS #8 or SPKI, so nothing is held for it here.
	"crypto.keyImport":   importKey,
	"crypto.keyExport":   withKey(exportKey),
	"crypto.keyPublic":   withKey(func(key any, _ Args) (any, error) { return describeKey(publicHalf(key), nil) }),
	"crypto.keyGenerate": generateKey,
	// These are the things that an asymmetric key does.
	"crypto.sign":       withKey(signDigest),
	"crypto.verify":     withKey(verifyDigest),
	"crypto.rsaEncrypt": withKey(encryptRSA),
	"crypto.rsaDecrypt": withKey(decryptRSA),
	"crypto.agree":      withKey(agreeOnSecret),

	"intl.modernize":  modernizeTag,
	"intl.likely":     likelySubtags,
	"intl.known":      knownLanguage,
	"intl.case":       changeCase,
	"intl.boundaries": segmentBoundaries,
	"intl.compare":    withOrder((*textOrder).compare),
	"intl.key":        withOrder((*textOrder).key),
	"intl.zone":       zonePeriod,

	"text.encode":     func(_ *State, args Args) (any, error) { return []byte(args.String(0)), nil },
	"text.encodeInto": encodeTextInto,
	"text.encoding":   textEncodingName,
	"text.decode":     decodeText,
	"text.atob":       atob,
	"text.btoa":       btoa,

	"url.parse":      parseURL,
	"url.set":        setURLPart,
	"url.parseForm":  parseForm,
	"url.escapeForm": escapeForm,

	"zlib.once":  convertOnce,
	"zlib.open":  openCodecStream,
	"zlib.write": writeCodecStream,
	"zlib.read":  readCodecStream,
	"zlib.crc32": updateCRC32,

	"domain.toASCII":   convertDomain((*idna.Profile).ToASCII),
	"domain.toUnicode": convertDomain((*idna.Profile).ToUnicode),
	"glob.match":       matchGlob,
	"handle.release":   releaseHandle,
	"ip.family":        ipFamily,
	"os.constants":     osConstants,
	"schema.explain":   explainFaults,
	"script.compile":   compileScript,
	"script.line":      scriptLine,
}
