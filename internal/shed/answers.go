package shed

import (
	"bytes"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"os"
	"time"
)

const (
	// piece is how much is sent at a time. A write of no more is left to the socket's own buffer.
	piece = 64 << 10
	// hurry is all the time that a client has to take an answer for which there is no room.
	hurry = time.Second
)

// Answers bounds what a server holds for clients that read slowly, or not at all.
// A call has run by the time it is answered, so an answer that memory has no room for waits in a temporary file.
type Answers struct {
	Memory, Disk *Budget
	// Patience is how long a client may take nothing before it is cut off.
	Patience time.Duration
}

// Writer returns w under these bounds. Its user must call [Writer.Wait] before the handler returns.
func (a *Answers) Writer(w http.ResponseWriter, tenant string) *Writer {
	return &Writer{ResponseWriter: w, answers: a, tenant: tenant}
}

// A Writer writes one response.
type Writer struct {
	http.ResponseWriter
	answers *Answers
	tenant  string
	// sending is set while a file is being sent, and gives the outcome.
	sending chan error
	err     error
}

// Write returns early when data has gone to a file, so that the caller lets go of it.
func (w *Writer) Write(data []byte) (int, error) {
	if w.Wait(); w.err != nil {
		return 0, w.err
	}
	if len(data) <= piece {
		return w.ResponseWriter.Write(data)
	}
	// One answer may not count for so much that it could never be held.
	memory := w.answers.Memory
	if size := min(int64(len(data)), memory.Limit()); memory.Take(w.tenant, size) {
		defer memory.Give(w.tenant, size)
		w.err = w.send(bytes.NewReader(data), time.Time{})
	} else if err := w.sendFromFile(data); err != nil {
		slog.Warn("an answer cannot wait for its client", "tenant", w.tenant, "bytes", len(data), "error", err)
		w.err = w.send(bytes.NewReader(data), time.Now().Add(hurry))
	}
	if w.err != nil {
		return 0, w.err
	}
	return len(data), nil
}

func (w *Writer) sendFromFile(data []byte) error {
	file, err := os.CreateTemp("", "toolrack-answer-")
	if err != nil {
		return err
	}
	// Where an open file can be removed, not even a crash leaves it behind.
	named := os.Remove(file.Name()) != nil
	discard := func() {
		if file.Close(); named {
			os.Remove(file.Name())
		}
	}
	disk, size := w.answers.Disk, int64(len(data))
	if !disk.Take(w.tenant, size) {
		discard()
		return errors.New("too many answers are waiting")
	}
	if _, err := file.Write(data); err != nil {
		discard()
		disk.Give(w.tenant, size)
		return err
	}
	sending := make(chan error, 1)
	w.sending = sending
	go func() {
		err := w.send(io.NewSectionReader(file, 0, size), time.Time{})
		if err == nil {
			_ = http.NewResponseController(w.ResponseWriter).Flush() // A failure shows at the next write.
		}
		discard()
		disk.Give(w.tenant, size)
		sending <- err
	}()
	return nil
}

// send gives the client a new deadline for each piece, unless there is one for the whole.
func (w *Writer) send(from io.Reader, whole time.Time) error {
	// Not every server has deadlines.
	control, buffer := http.NewResponseController(w.ResponseWriter), make([]byte, piece)
	for {
		n, err := from.Read(buffer)
		if n > 0 {
			deadline := whole
			if whole.IsZero() {
				deadline = time.Now().Add(w.answers.Patience)
			}
			_ = control.SetWriteDeadline(deadline)
			_, err = w.ResponseWriter.Write(buffer[:n])
		}
		if errors.Is(err, io.EOF) {
			_ = control.SetWriteDeadline(time.Time{})
			return nil
		} else if err != nil {
			// This breaks the connection, so that a part is not taken for the whole.
			_ = control.SetWriteDeadline(time.Unix(1, 0))
			return err
		}
	}
}

// Wait returns when all that was written has been sent, or cannot be.
func (w *Writer) Wait() {
	if w.sending != nil {
		w.err, w.sending = <-w.sending, nil
	}
}

// FlushError does not wait for a file, which is flushed at its end.
func (w *Writer) FlushError() error {
	if w.sending != nil {
		return nil
	}
	return http.NewResponseController(w.ResponseWriter).Flush()
}

// Flush is for those who look for an [http.Flusher].
func (w *Writer) Flush() { _ = w.FlushError() }

// Unwrap is for [http.ResponseController].
func (w *Writer) Unwrap() http.ResponseWriter { return w.ResponseWriter }
