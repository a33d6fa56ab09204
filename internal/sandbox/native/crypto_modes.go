package native

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/subtle"
	"encoding/binary"
	"math"
	"math/big"
	"slices"
)

// A counterStream is CTR mode in which only the low bits of the block count, and wrap around. Go's own carries into the rest.
type counterStream struct {
	cipher.Stream
	wrapped   cipher.Stream
	untilWrap int64
}

func newCounter(block cipher.Block, first []byte, bits int) cipher.Stream {
	value := new(big.Int).SetBytes(first)
	span := new(big.Int).Lsh(big.NewInt(1), uint(bits))
	low := new(big.Int).Mod(value, span)
	stream := &counterStream{
		Stream:    cipher.NewCTR(block, first),
		wrapped:   cipher.NewCTR(block, value.Sub(value, low).FillBytes(make([]byte, aes.BlockSize))),
		untilWrap: math.MaxInt64,
	}
	if left := span.Mul(span.Sub(span, low), big.NewInt(aes.BlockSize)); left.IsInt64() {
		stream.untilWrap = left.Int64()
	}
	return stream
}

func (c *counterStream) XORKeyStream(dst, src []byte) {
	before := min(int64(len(src)), c.untilWrap)
	c.untilWrap -= before
	c.Stream.XORKeyStream(dst[:before], src[:before])
	c.wrapped.XORKeyStream(dst[before:], src[before:])
}

const (
	keyWrapWord   = 8
	keyWrapRounds = 6
)

// A keyWrap is AES-KW, of RFC 3394. Each update is a whole key.
type keyWrap struct {
	block   cipher.Block
	iv      []byte
	decrypt bool
}

func (w *keyWrap) update(data []byte, _ bool) ([]byte, error) {
	words := slices.Concat(w.iv, data)
	if w.decrypt {
		words = words[keyWrapWord:]
	}
	count := len(words)/keyWrapWord - 1
	if len(words)%keyWrapWord != 0 || count < 2 {
		return nil, &Error{Code: "ERR_CRYPTO_INVALID_KEYLEN", Message: "a wrapped key must be a multiple of 8 bytes, and at least 16"}
	}
	var pair [aes.BlockSize]byte
	check := pair[:keyWrapWord]
	copy(check, words)
	mix := func(step int) { binary.BigEndian.PutUint64(check, binary.BigEndian.Uint64(check)^uint64(step+1)) }
	for i := range keyWrapRounds * count {
		step := i
		if w.decrypt {
			step = keyWrapRounds*count - 1 - i
		}
		word := words[(step%count+1)*keyWrapWord:][:keyWrapWord]
		copy(pair[keyWrapWord:], word)
		if w.decrypt {
			mix(step)
			w.block.Decrypt(pair[:], pair[:])
		} else {
			w.block.Encrypt(pair[:], pair[:])
			mix(step)
		}
		copy(word, pair[keyWrapWord:])
	}
	if !w.decrypt {
		copy(words, check)
		return words, nil
	}
	if subtle.ConstantTimeCompare(check, w.iv) != 1 {
		return nil, errBadDecrypt
	}
	return words[keyWrapWord:], nil
}

func (*keyWrap) end(bool, []byte) (output, tag []byte, err error) { return nil, nil, nil }
