package hostapi

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"sync"
	"syscall"
	"unicode/utf8"

	"github.com/toolrack/toolrack/internal/host/guard"
)

const (
	// filePiece is the most of a file that crosses in one reply.
	filePiece = 4 << 20
	// maxWholeFiles bounds the files that one worker has open to be read or written whole. Further requests wait.
	maxWholeFiles = 32
)

// descriptorArgs name an open file. Without a Position, the file's own is used and moved.
type descriptorArgs struct {
	Handle   int
	Length   int64
	Position *int64
}

func openDescriptor(s *Scope, args fileArgs, _ []byte) (reply, error) {
	file, _, err := openForTool(s.guard, args)
	if err != nil {
		return reply{}, err
	}
	id, err := holdFile(s, file, args)
	return reply{value: id}, err
}

func onDescriptor(name string, do func(s *Scope, file *openFile, args descriptorArgs, body []byte) (reply, error)) handler {
	return typed(func(s *Scope, args descriptorArgs, body []byte) (reply, error) {
		file, done, err := use[*openFile](s, args.Handle)
		if err != nil {
			return reply{}, fileError(syscall.EBADF, name)
		}
		defer done()
		file.mu.Lock()
		defer file.mu.Unlock()
		result, err := do(s, file, args, body)
		return result, fileError(err, name)
	})
}

func closeDescriptor(s *Scope, file *openFile, args descriptorArgs, _ []byte) (reply, error) {
	defer s.release(args.Handle)
	return reply{}, file.Close()
}

func syncDescriptor(_ *Scope, file *openFile, _ descriptorArgs, _ []byte) (reply, error) {
	return reply{}, file.Sync()
}

func truncateDescriptor(_ *Scope, file *openFile, args descriptorArgs, _ []byte) (reply, error) {
	return reply{}, file.Truncate(args.Length)
}

func statDescriptor(_ *Scope, file *openFile, _ descriptorArgs, _ []byte) (reply, error) {
	info, err := file.Stat()
	if err != nil {
		return reply{}, err
	}
	return reply{value: statFields(info)}, nil
}

// An openFile is what a descriptor stands for.
type openFile struct {
	*os.File
	path    string
	appends bool
	// mu keeps the position steady through one operation, and guards what follows it.
	mu      sync.Mutex
	wasRead bool
	// written is the end of what was last written, for a placeholder that two writes share.
	written []byte
}

// The worker sends Linux's flags on every system.
const (
	flagsWrite    = 1 | 2
	flagAppend    = 1024
	flagDirectory = 65536
	flagNoFollow  = 131072
)

func openForTool(g *guard.Guard, args fileArgs) (file *os.File, info fs.FileInfo, err error) {
	flags := 0
	for theirs, ours := range map[int]int{1: os.O_WRONLY, 2: os.O_RDWR, 64: os.O_CREATE, 128: os.O_EXCL, 512: os.O_TRUNC, flagAppend: os.O_APPEND, 4096: os.O_SYNC} {
		if args.Flags&theirs != 0 {
			flags |= ours
		}
	}
	if args.Flags&(flagNoFollow|flagDirectory) != 0 {
		if info, err := inspectPath(g, args.Path, guard.Peek, args.Flags&flagNoFollow == 0); err == nil && info.Mode()&fs.ModeSymlink != 0 {
			return nil, nil, fileError(syscall.ELOOP, "open", args.Path)
		} else if err == nil && args.Flags&flagDirectory != 0 && !info.IsDir() {
			return nil, nil, fileError(syscall.ENOTDIR, "open", args.Path)
		}
	}
	file, info, err = openGuarded(g, args.Path, flags, args.Mode)
	return file, info, fileError(err, "open", args.Path)
}

// openGuarded opens a file, a folder or the null device. Opening or reading anything else could wait for ever.
func openGuarded(g *guard.Guard, path string, flags int, mode fs.FileMode) (file *os.File, info fs.FileInfo, err error) {
	if path == "/dev/null" || path == os.DevNull {
		if file, err = os.OpenFile(os.DevNull, os.O_RDWR, 0); err == nil {
			info, err = file.Stat()
		}
		return file, info, err
	}
	access := guard.Read
	if flags != os.O_RDONLY {
		access = guard.Write
	}
	special := func(info fs.FileInfo) bool { return !info.IsDir() && !info.Mode().IsRegular() }
	err = g.At(path, access, flags&os.O_EXCL == 0, func(p guard.Place) error {
		if info, err := p.Root.Lstat(p.Name); err == nil && flags&os.O_EXCL == 0 && special(info) {
			return syscall.ENOTSUP
		}
		if file, err = p.Root.OpenFile(p.Name, flags|syscall.O_NONBLOCK, mode.Perm()); err != nil {
			return err
		}
		if info, err = file.Stat(); err == nil && special(info) {
			err = syscall.ENOTSUP
		}
		if err != nil {
			_ = file.Close()
		}
		return err
	})
	return file, info, err
}

// holdFile keeps a file that is being written, such as a log, for later calls. One that was left half read is closed in time.
func holdFile(s *Scope, file *os.File, args fileArgs) (int, error) {
	life := untilIdle
	if args.Flags&flagsWrite != 0 {
		life = untilClosed
	}
	return s.hold(&openFile{File: file, path: args.Path, appends: args.Flags&flagAppend != 0}, life)
}

type fileTurns chan struct{}

func (fileTurns) Close() error { return nil }

// withWholeFile opens a file once it has its turn, and closes it early if the call is cancelled.
func withWholeFile(s *Scope, args fileArgs, do func(*os.File, fs.FileInfo) (reply, error)) (reply, error) {
	turns := shared(s, func(*guard.Guard) fileTurns { return make(fileTurns, maxWholeFiles) })
	select {
	case turns <- struct{}{}:
		defer func() { <-turns }()
	case <-s.ctx.Done():
		return reply{}, errAborted
	}
	file, info, err := openForTool(s.guard, args)
	if err != nil {
		return reply{}, err
	}
	defer context.AfterFunc(s.ctx, func() { _ = file.Close() })()
	result, err := do(file, info)
	if closeErr := file.Close(); err == nil {
		err = fileError(closeErr, "close")
	}
	return result, err
}

// readWholeFile gives a file's bytes. For one that does not fit in a reply it gives true, and the worker reads it in pieces.
func readWholeFile(s *Scope, args fileArgs, _ []byte) (reply, error) {
	return withWholeFile(s, args, func(file *os.File, info fs.FileInfo) (reply, error) {
		if limit := s.guard.Limits().Memory; info.Size() > limit {
			return reply{}, &Error{Name: "RangeError", Code: "ERR_FS_FILE_TOO_LARGE", Path: args.Path, Message: fmt.Sprintf(
				"%s has %d bytes, and the toolset has %d MB of memory. Read it as a stream, or raise memory under [limits]", args.Path, info.Size(), limit>>20)}
		}
		if info.Size() > filePiece {
			return reply{value: true}, nil
		}
		content := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
		if size, err := content.ReadFrom(io.LimitReader(file, filePiece+1)); err != nil || size > filePiece {
			return reply{value: true}, fileError(err, "read")
		}
		concealed, err := s.guard.ConcealFile(args.Path, content.Bytes())
		if err == nil && !bytes.Equal(concealed, content.Bytes()) && s != s.session.background {
			s.alteredFile.Store(&args.Path)
		}
		return reply{body: concealed}, err
	})
}

// checkWrite refuses a copy that has a placeholder for a value. None can be found in compressed bytes, so a call that
// has read such a file may write only text. withTail is body after the end of the write before it.
func checkWrite(s *Scope, body, withTail []byte) error {
	if path := s.alteredFile.Load(); path != nil && !utf8.Valid(body) {
		return &guard.Denial{
			Action: "write binary data after reading " + *path + ", which holds a secret",
			Hint:   "A copy would have the placeholder for the value. Use copyFile, take the value out of the file, or set reveal = true for the secret",
		}
	}
	return s.guard.CheckUnswapped(withTail, "to a file")
}

func writeWholeFile(s *Scope, args fileArgs, body []byte) (reply, error) {
	if err := checkWrite(s, body, body); err != nil {
		return reply{}, err
	}
	return withWholeFile(s, args, func(file *os.File, _ fs.FileInfo) (reply, error) {
		_, err := file.Write(body)
		return reply{}, fileError(err, "write")
	})
}

func readDescriptor(s *Scope, file *openFile, args descriptorArgs, _ []byte) (reply, error) {
	position, err := file.Seek(0, io.SeekCurrent)
	if err != nil {
		return reply{}, err
	}
	if args.Position != nil {
		position = max(*args.Position, 0)
	}
	piece, err := file.readPiece(s.guard, position, min(max(args.Length, 0), filePiece))
	if err != nil {
		return reply{}, err
	}
	if args.Position == nil {
		_, err = file.Seek(int64(len(piece)), io.SeekCurrent)
	}
	return reply{body: piece}, err
}

// readPiece refuses a piece that has a secret's value in or near it, since no stand-in would keep a copy exact.
func (file *openFile) readPiece(g *guard.Guard, position, length int64) ([]byte, error) {
	margin := int64(g.FileMargin())
	before, after := min(margin, position), margin
	if margin > 0 && !file.wasRead {
		// Most files are then refused before any part of a copy has been written.
		if info, err := file.Stat(); err == nil && info.Size() <= filePiece {
			after = max(after, info.Size()-position-length)
		}
	}
	window := make([]byte, before+length+after)
	size, err := file.ReadAt(window, position-before)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if err := g.CheckFilePiece(file.path, window[:size]); err != nil {
		return nil, err
	}
	file.wasRead = true
	return window[min(before, int64(size)):min(before+length, int64(size))], nil
}

func writeDescriptor(s *Scope, file *openFile, args descriptorArgs, body []byte) (reply, error) {
	if s.guard.HidesSecrets() {
		text := slices.Concat(file.written, body)
		if err := checkWrite(s, body, text); err != nil {
			return reply{}, err
		}
		file.written = bytes.Clone(text[max(len(text)-guard.LongestPlaceholder, 0):])
	}
	var size int
	var err error
	if args.Position == nil || file.appends {
		size, err = file.Write(body)
	} else {
		size, err = file.WriteAt(body, *args.Position)
	}
	return reply{value: size}, err
}

func copyUntilCancelled(ctx context.Context, target io.Writer, source io.Reader) error {
	for ctx.Err() == nil {
		if _, err := io.CopyN(target, source, filePiece); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return ctx.Err()
}
