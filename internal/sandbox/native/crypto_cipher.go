package native

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"fmt"
	"strings"

	"golang.org/x/crypto/chacha20"
	"golang.org/x/crypto/chacha20poly1305"
)

// A runningCipher encrypts or decrypts one message, piece by piece.
type runningCipher interface {
	update(data []byte, padded bool) ([]byte, error)
	// end returns the last of the output. A cipher that authenticates returns the whole tag too.
	end(padded bool, additional []byte) (output, tag []byte, err error)
}

var (
	errCipherKey = &Error{Name: "RangeError", Code: "ERR_CRYPTO_INVALID_KEYLEN", Message: "Invalid key length"}
	errCipherIV  = &Error{Name: "TypeError", Code: "ERR_CRYPTO_INVALID_IV", Message: "Invalid initialization vector"}
)

// startCipher takes OpenSSL's name of a cipher, whether to decrypt, the key, the IV, and for CTR the counter's bits.
func startCipher(state *State, args Args) (any, error) {
	name, decrypt, key, iv := args.String(0), args.Bool(1), args.Bytes(2), bytes.Clone(args.Bytes(3))
	var running runningCipher
	var err error
	switch {
	case name == "chacha20-poly1305":
		running, err = newChaCha(decrypt, key, iv)
	case !strings.HasPrefix(name, fmt.Sprintf("aes-%d-", 8*len(key))):
		err = errCipherKey
	default:
		running, err = newAES(name[strings.LastIndex(name, "-")+1:], decrypt, key, iv, args.Int(4))
	}
	if err != nil {
		return nil, err
	}
	return state.Hold(running), nil
}

// updateCipher takes a handle, data, and whether the message is padded.
func updateCipher(state *State, args Args) (any, error) {
	running, err := Held[runningCipher](state, args.Int(0))
	if err != nil {
		return nil, err
	}
	return running.update(args.Bytes(1), args.Bool(2))
}

// endCipher takes a handle, whether the message is padded, and the additional data to authenticate.
func endCipher(state *State, args Args) (any, error) {
	running, err := Held[runningCipher](state, args.Int(0))
	if err != nil {
		return nil, err
	}
	state.Release(args.Int(0))
	output, tag, err := running.end(args.Bool(1), args.Bytes(2))
	return []any{append([]byte{}, output...), append([]byte{}, tag...)}, err
}

func newChaCha(decrypt bool, key, iv []byte) (runningCipher, error) {
	aead, err := chacha20poly1305.New(key)
	if err != nil {
		return nil, errCipherKey
	}
	stream, err := chacha20.NewUnauthenticatedCipher(key, iv)
	if err != nil || len(iv) != aead.NonceSize() {
		return nil, errCipherIV
	}
	stream.SetCounter(1)
	return &streamCipher{stream: stream, aead: aead, iv: iv, decrypt: decrypt}, nil
}

func newAES(mode string, decrypt bool, key, iv []byte, counterBits int) (runningCipher, error) {
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, errCipherKey
	}
	switch {
	case mode == "gcm" && len(iv) > 0:
		return newGCM(block, decrypt, iv)
	case mode == "wrap" && len(iv) == keyWrapWord:
		return &keyWrap{block: block, iv: iv, decrypt: decrypt}, nil
	case mode == "ecb" && len(iv) == 0:
		return &blockCipher{crypt: eachBlock(block, decrypt), decrypt: decrypt}, nil
	case len(iv) != aes.BlockSize:
		return nil, errCipherIV
	case mode == "cbc" && decrypt:
		return &blockCipher{crypt: cipher.NewCBCDecrypter(block, iv).CryptBlocks, decrypt: true}, nil
	case mode == "cbc":
		return &blockCipher{crypt: cipher.NewCBCEncrypter(block, iv).CryptBlocks}, nil
	case mode == "ctr":
		return &streamCipher{stream: newCounter(block, iv, counterBits)}, nil
	}
	return nil, errCipherIV
}

func newGCM(block cipher.Block, decrypt bool, iv []byte) (runningCipher, error) {
	aead, err := cipher.NewGCMWithNonceSize(block, len(iv))
	if err != nil {
		return nil, errCipherIV
	}
	// Go does not tell the first counter, but a sealed block of zeros is that counter, encrypted.
	first := aead.Seal(nil, iv, make([]byte, aes.BlockSize), nil)[:aes.BlockSize]
	block.Decrypt(first, first)
	return &streamCipher{stream: newCounter(block, first, 32), aead: aead, iv: iv, decrypt: decrypt}, nil
}

// A streamCipher answers each piece at once, as Node does. Go authenticates only whole messages,
// so with an aead the plain text is kept until the end.
type streamCipher struct {
	stream  cipher.Stream
	aead    cipher.AEAD
	iv      []byte
	decrypt bool
	plain   []byte
}

func (c *streamCipher) update(data []byte, _ bool) ([]byte, error) {
	output := make([]byte, len(data))
	c.stream.XORKeyStream(output, data)
	if c.decrypt {
		data = output
	}
	if c.aead != nil {
		c.plain = append(c.plain, data...)
	}
	return output, nil
}

func (c *streamCipher) end(_ bool, additional []byte) (output, tag []byte, err error) {
	if c.aead != nil {
		tag = c.aead.Seal(c.plain[:0], c.iv, c.plain, additional)[len(c.plain):]
	}
	return nil, tag, nil
}

// A blockCipher works on whole blocks, with PKCS #7 padding unless that is turned off.
type blockCipher struct {
	crypt   func(dst, src []byte)
	decrypt bool
	pending []byte
}

func eachBlock(block cipher.Block, decrypt bool) func(dst, src []byte) {
	crypt := block.Encrypt
	if decrypt {
		crypt = block.Decrypt
	}
	return func(dst, src []byte) {
		for i := 0; i < len(src); i += aes.BlockSize {
			crypt(dst[i:], src[i:])
		}
	}
}

func (c *blockCipher) update(data []byte, padded bool) ([]byte, error) {
	all := append(append([]byte{}, c.pending...), data...)
	kept := len(all) % aes.BlockSize
	if kept == 0 && c.decrypt && padded {
		kept = min(len(all), aes.BlockSize)
	}
	output := all[:len(all)-kept]
	c.pending = bytes.Clone(all[len(output):])
	c.crypt(output, output)
	return output, nil
}

func (c *blockCipher) end(padded bool, _ []byte) (output, tag []byte, err error) {
	last := c.pending
	if !padded && len(last) == 0 {
		return nil, nil, nil
	}
	if padded && !c.decrypt {
		last = append(last, blockPadding(aes.BlockSize-len(last))...)
	}
	if len(last) != aes.BlockSize {
		return nil, nil, &Error{
			Code:    "ERR_OSSL_WRONG_FINAL_BLOCK_LENGTH",
			Message: "error:1C80006B:Provider routines::wrong final block length",
		}
	}
	c.crypt(last, last)
	if !padded || !c.decrypt {
		return last, nil, nil
	}
	count := int(last[aes.BlockSize-1])
	if count == 0 || !bytes.HasSuffix(last, blockPadding(count)) {
		return nil, nil, errBadDecrypt
	}
	return last[:aes.BlockSize-count], nil, nil
}

var errBadDecrypt = &Error{Code: "ERR_OSSL_BAD_DECRYPT", Message: "error:1C800064:Provider routines::bad decrypt"}

func blockPadding(count int) []byte { return bytes.Repeat([]byte{byte(count)}, count) }
