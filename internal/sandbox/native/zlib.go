package native

import (
	"bufio"
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/andybalholm/brotli"
)

func updateCRC32(_ *State, args Args) (any, error) {
	return float64(crc32.Update(uint32(args.Float(1)), crc32.IEEETable, args.Bytes(0))), nil
}

// A codec is one direction of one format: gzip, deflate, deflate-raw, brotli, or unzip for either of the first two.
type codec struct {
	format     string
	expands    bool
	level      int
	dictionary []byte
	// lenient takes input that stops short as complete.
	lenient bool
}

// codecArgs is the number of arguments that describe a codec.
const codecArgs = 5

func codecOf(args Args) codec {
	return codec{args.String(0), args.Bool(1), args.Int(2), bytes.Clone(args.Bytes(3)), args.Bool(4)}
}

type compressor interface {
	io.WriteCloser
	Flush() error
}

const (
	gzipMagic = "\x1f\x8b"
	gzipUnix  = 3
)

func (c codec) compressor(output io.Writer) (compressor, error) {
	switch c.format {
	case "brotli":
		return brotli.NewWriterLevel(output, c.level), nil
	case "deflate":
		return zlib.NewWriterLevelDict(output, c.level, c.dictionary)
	case "deflate-raw":
		return flate.NewWriterDict(output, c.level, c.dictionary)
	}
	writer, err := gzip.NewWriterLevel(output, c.level)
	if err == nil {
		writer.OS = gzipUnix
	}
	return writer, err
}

// expand decompresses all of source. Its errors are zlib's, as Node reports them.
func (c codec) expand(output io.Writer, source io.Reader) error {
	err := c.copyExpanded(output, bufio.NewReader(source))
	var corrupt flate.CorruptInputError
	switch {
	case err == nil || errors.Is(err, errOutputFull):
		return err
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		if c.lenient {
			return nil
		}
		return &Error{Code: "Z_BUF_ERROR", Message: "unexpected end of file"}
	case errors.Is(err, gzip.ErrHeader) || errors.Is(err, zlib.ErrHeader):
		return &Error{Code: "Z_DATA_ERROR", Message: "incorrect header check"}
	case errors.Is(err, gzip.ErrChecksum) || errors.Is(err, zlib.ErrChecksum):
		return &Error{Code: "Z_DATA_ERROR", Message: "incorrect data check"}
	case errors.Is(err, zlib.ErrDictionary):
		return &Error{Code: "Z_NEED_DICT", Message: "Missing dictionary"}
	case errors.As(err, &corrupt):
		return &Error{Code: "Z_DATA_ERROR", Message: fmt.Sprintf("invalid compressed data before byte %d", corrupt)}
	}
	return &Error{Code: "Z_DATA_ERROR", Message: "Decompression failed: " + err.Error()}
}

func startsWithGzip(source *bufio.Reader) (bool, error) {
	start, err := source.Peek(len(gzipMagic))
	return string(start) == gzipMagic, err
}

func (c codec) copyExpanded(output io.Writer, source *bufio.Reader) error {
	isGzip, err := startsWithGzip(source)
	var reader io.Reader
	switch {
	case c.format == "brotli" && source.Buffered() > 0:
		reader, err = brotli.NewReader(source), nil
	case err != nil:
	case c.format == "deflate-raw":
		reader = flate.NewReaderDict(source, c.dictionary)
	case c.format == "deflate" || c.format == "unzip" && !isGzip:
		reader, err = zlib.NewReaderDict(source, c.dictionary)
	case isGzip:
		return copyGzipMembers(output, source)
	default:
		err = gzip.ErrHeader
	}
	if err == nil {
		_, err = io.Copy(output, reader)
	}
	return err
}

// copyGzipMembers ignores whatever follows the last member, such as the zeros that pad an archive.
func copyGzipMembers(output io.Writer, source *bufio.Reader) error {
	var reader gzip.Reader
	for more := true; more; more, _ = startsWithGzip(source) {
		if err := reader.Reset(source); err != nil {
			return err
		}
		reader.Multistream(false)
		if _, err := io.Copy(output, &reader); err != nil {
			return err
		}
	}
	return nil
}

var errOutputFull = errors.New("no more output is wanted")

// A boundedOutput counts up to limit bytes, and keeps only the first room of them.
type boundedOutput struct {
	kept               []byte
	room, limit, count int
}

func (o *boundedOutput) Write(data []byte) (int, error) {
	if o.count += len(data); o.count > o.limit {
		return 0, errOutputFull
	}
	if o.count <= o.room {
		o.kept = append(o.kept, data...)
	}
	return len(data), nil
}

// smallOutput is the most that is expanded before its size is known.
const smallOutput = 8 << 20

// convertOnce takes a codec, all the input, the limit of the output, and perhaps the memory for it.
// It returns the output, or only its size if that is large: the caller then calls again with the memory.
// So a bomb is refused without the memory that it asks for ever being taken.
func convertOnce(_ *State, args Args) (any, error) {
	c, input, limit, target := codecOf(args), args.Bytes(codecArgs), args.Int(codecArgs+1), args.Bytes(codecArgs+2)
	output := &boundedOutput{kept: []byte{}, room: limit, limit: limit}
	if len(target) > 0 {
		output.kept, output.room = target[:0], len(target)
	} else if c.expands {
		output.room = smallOutput
	}
	switch err := c.convert(output, input); {
	case errors.Is(err, errOutputFull):
		message := fmt.Sprintf("Cannot create a Buffer larger than %d bytes", limit)
		return nil, &Error{Name: "RangeError", Code: "ERR_BUFFER_TOO_LARGE", Message: message}
	case err != nil:
		return nil, err
	case len(target) > 0 || output.count > output.room:
		return output.count, nil
	}
	return output.kept, nil
}

func (c codec) convert(output io.Writer, input []byte) error {
	if c.expands {
		return c.expand(output, bytes.NewReader(input))
	}
	writer, err := c.compressor(output)
	if err != nil {
		return err
	}
	_, err = writer.Write(input)
	return errors.Join(err, writer.Close())
}
