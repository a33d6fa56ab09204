package quickjs

import (
	"bytes"
	"compress/flate"
	"encoding/binary"
	"hash/fnv"
	"io"
	"unsafe"

	"modernc.org/libc"
	lib "modernc.org/libquickjs"
)

// For toString, the engine gives each function a copy of its text, which makes bytecode several times as large. So
// a compiled function has only a reference in that place. The script's text follows the bytecode once, compressed,
// and is unpacked when a function of it is first asked.
type sources struct {
	packed, unpacked map[uint64][]byte
	// toString is the engine's own.
	toString cFunction
}

// A reference says where a function's text is. No text starts with a zero byte, as this does.
type reference struct {
	_             byte
	Script        uint64
	Start, Length uint32
}

// A trailer ends a compiled script.
type trailer struct {
	Script       uint64
	PackedLength uint32
}

const referenceSize, trailerSize = 17, 12

// packSource leaves references in the functions of a compiled script, and returns what must follow its bytecode.
func (vm *VM) packSource(script lib.TJSValue, source []byte) []byte {
	hash := fnv.New64a()
	hash.Write(source)
	id := hash.Sum64()
	lineStarts := []int{0}
	for line := range bytes.Lines(source) {
		lineStarts = append(lineStarts, lineStarts[len(lineStarts)-1]+len(line))
	}
	var visit func(function *lib.TJSFunctionBytecode)
	visit = func(function *lib.TJSFunctionBytecode) {
		if debug := &function.Fdebug; debug.Fsource_len > referenceSize && debug.Fpc2line_len > 0 {
			text := bytesAt(debug.Fsource, uint64(debug.Fsource_len))
			// The table of lines starts with one that the text touches.
			line, _ := binary.Uvarint(bytesAt(debug.Fpc2line_buf, uint64(debug.Fpc2line_len)))
			from := max(lineStarts[min(int(line), len(lineStarts)-1)]-len(text), 0)
			if found := bytes.Index(source[from:], text); found >= 0 {
				_, _ = binary.Encode(text, binary.LittleEndian, reference{Script: id, Start: uint32(from + found), Length: uint32(len(text))}) // it fits
				debug.Fsource_len = referenceSize
			}
		}
		for _, constant := range unsafe.Slice(at[lib.TJSValue](function.Fcpool), function.Fcpool_count) {
			if constant.Ftag == lib.EJS_TAG_FUNCTION_BYTECODE {
				visit(at[lib.TJSFunctionBytecode](uintptr(constant.Fu.Fuint641)))
			}
		}
	}
	visit(at[lib.TJSFunctionBytecode](uintptr(script.Fu.Fuint641)))

	// None of this can fail in memory.
	var packed bytes.Buffer
	writer, _ := flate.NewWriter(&packed, flate.BestSpeed)
	_, _ = writer.Write(source)
	_ = writer.Close()
	_ = binary.Write(&packed, binary.LittleEndian, trailer{id, uint32(packed.Len())})
	return packed.Bytes()
}

// takeSource keeps what [VM.packSource] added to a script, and returns the bytecode alone.
func (vm *VM) takeSource(script []byte) []byte {
	var end trailer
	length := len(script) - trailerSize
	if _, err := binary.Decode(script[max(length, 0):], binary.LittleEndian, &end); err != nil || int(end.PackedLength) > length {
		return nil
	}
	bytecode := script[:length-int(end.PackedLength)]
	vm.sources.packed[end.Script] = bytes.Clone(script[len(bytecode):length])
	return bytecode
}

func (vm *VM) mendToString(context uintptr) {
	vm.sources.toString = swap(bodyOf[cFunction](vm, at[lib.TJSContext](context).Ffunction_proto, "toString"), functionToString)
}

func functionToString(tls *libc.TLS, context uintptr, this lib.TJSValue, argc int32, argv uintptr) lib.TJSValue {
	s := &active.sources
	switch classOf(this) {
	case lib.EJS_CLASS_BYTECODE_FUNCTION, lib.EJS_CLASS_GENERATOR_FUNCTION, lib.EJS_CLASS_ASYNC_FUNCTION, lib.EJS_CLASS_ASYNC_GENERATOR_FUNCTION:
		debug := &stateOf[lib.TJSFunctionBytecode](this).Fdebug
		if debug.Fsource_len != referenceSize || *at[byte](debug.Fsource) != 0 {
			break
		}
		var place reference
		_, _ = binary.Decode(bytesAt(debug.Fsource, referenceSize), binary.LittleEndian, &place) // it fits
		if s.unpacked[place.Script] == nil {
			s.unpacked[place.Script], _ = io.ReadAll(flate.NewReader(bytes.NewReader(s.packed[place.Script]))) // trusted, as the bytecode is
		}
		return newString(active, s.unpacked[place.Script][place.Start:][:place.Length])
	}
	return s.toString(tls, context, this, argc, argv)
}
