// Package replay records what a call asks of the world, and runs it again with the same answers and no effects.
//
// A call is recorded when its context comes from [Record], and replayed when it comes from [Play].
package replay

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/toolrack/toolrack/internal/host/hostapi"
	"github.com/toolrack/toolrack/internal/jsonvalue"
	"github.com/toolrack/toolrack/tool"
)

// Format is the version of the files that this package writes, and the newest that it reads.
const Format = 1

// A Recording is calls in the order they began. It has no secret in it.
type Recording struct {
	Format int    `json:"toolrackRecording"`
	Calls  []Call `json:"calls"`
}

// Secrets names those that had a value in any of the calls.
func (r *Recording) Secrets() (names []string) {
	for _, call := range r.Calls {
		names = append(names, call.Secrets...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// A Call is one run of a tool, with all that came to it from outside.
type Call struct {
	ID       string          `json:"id"`
	Tool     string          `json:"tool"`
	Time     time.Time       `json:"time"`
	Caller   tool.Caller     `json:"caller"`
	Approved bool            `json:"approved,omitempty"`
	Input    json.RawMessage `json:"input"`
	Outcome  Outcome         `json:"outcome"`
	// Secrets names those that had a value.
	Secrets []string `json:"secrets,omitempty"`
	// Seed is hex digits, from which all the call's randomness came.
	Seed string `json:"seed"`
	// Clock is nil if the call never read the time.
	Clock *Clock `json:"clock,omitempty"`
	// Exchanges are in the order they were asked.
	Exchanges []Exchange `json:"exchanges,omitempty"`
}

// A Clock is the readings of a call, as the runtime's clock.ts gives and takes them.
type Clock struct {
	// Uptime is what performance.now was at the call's Time.
	Uptime int64 `json:"uptime"`
	// Steps has "ANSWERS:READS=MS" for each move: after so many answers, and then so many readings, MS had passed.
	Steps string `json:"steps"`
}

// An Outcome is how a call ended.
type Outcome struct {
	Result   json.RawMessage `json:"result,omitempty"`
	Data     json.RawMessage `json:"data,omitempty"`
	ForModel json.RawMessage `json:"forModel,omitempty"`
	// Files gives the name, type and digest of each attachment.
	Files []string  `json:"files,omitempty"`
	Code  tool.Code `json:"code,omitempty"`
	Error string    `json:"error,omitempty"`
}

// An Exchange is a request to the host, and its answer.
type Exchange struct {
	Op   string          `json:"op"`
	Args json.RawMessage `json:"args,omitempty"`
	Body Bytes           `json:"body,omitempty"`
	// Notice marks a request that expects no answer.
	Notice bool `json:"notice,omitempty"`
	// Order counts the answers and notices from 1. It is 0 where the call ended first.
	Order int `json:"order,omitempty"`
	// Took is how many milliseconds the call waited.
	Took       int64           `json:"took,omitempty"`
	Answer     json.RawMessage `json:"answer,omitempty"`
	AnswerBody Bytes           `json:"answerBody,omitempty"`
	Error      *hostapi.Error  `json:"error,omitempty"`
}

// Bytes are written as a string where they are text, and otherwise as {"base64": …}.
type Bytes []byte

type binary struct {
	Base64 []byte `json:"base64"`
}

// MarshalJSON implements [json.Marshaler].
func (b Bytes) MarshalJSON() ([]byte, error) {
	if utf8.Valid(b) {
		return jsonvalue.Encode(string(b), "")
	}
	return json.Marshal(binary{b})
}

// UnmarshalJSON implements [json.Unmarshaler].
func (b *Bytes) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		var text string
		err := json.Unmarshal(data, &text)
		*b = Bytes(text)
		return err
	}
	var raw binary
	err := decodeStrictly(data, &raw)
	*b = raw.Base64
	return err
}

func decodeStrictly(data []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}

// Encode returns the recording's file.
func (r *Recording) Encode() ([]byte, error) { return jsonvalue.Encode(r, "  ") }

// Decode reads what [Recording.Encode] wrote. Its error completes a sentence that starts with the file's name.
func Decode(data []byte) (*Recording, error) {
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	var head struct {
		Format int `json:"toolrackRecording"`
	}
	r, err := &Recording{}, json.Unmarshal(data, &head)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		err = fmt.Errorf("line %d: %w", 1+bytes.Count(data[:syntax.Offset], []byte("\n")), err)
	} else if err != nil || head.Format < 1 {
		return nil, errors.New("is not a recording. To make one: toolrack call NAME --record FILE")
	} else if head.Format > Format {
		return nil, fmt.Errorf("has format %d, and this toolrack reads up to format %d. Update toolrack", head.Format, Format)
	} else if err = decodeStrictly(data, r); err == nil {
		err = r.check()
	}
	if err != nil {
		return nil, fmt.Errorf("is damaged: %w. Record it again", err)
	}
	return r, nil
}

func (r *Recording) check() error {
	if r.Calls == nil {
		return errors.New("it has no list of calls")
	}
	for i := range r.Calls {
		if err := r.Calls[i].check(); err != nil {
			return fmt.Errorf("call %d %w", i+1, err)
		}
	}
	return nil
}

func (c *Call) check() error {
	switch {
	case c.Tool == "" || len(c.Input) == 0 || c.Time.IsZero():
		return errors.New("lacks its tool, input or time")
	case !idPattern().MatchString(c.ID):
		return errors.New("has no valid id")
	case !seedPattern().MatchString(c.Seed):
		return errors.New("has no valid seed")
	case c.Clock != nil && !stepsPattern().MatchString(c.Clock.Steps):
		return errors.New("has no valid clock")
	}
	for i, x := range c.Exchanges {
		if x.Op == "" || x.Order < 0 || x.Took < 0 {
			return fmt.Errorf("has no valid exchange %d", i+1)
		}
	}
	return nil
}

// ReadFile reads a recording. The error for a missing file matches [os.ErrNotExist].
func ReadFile(path string) (*Recording, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	r, err := Decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s %w", path, err)
	}
	return r, nil
}

// WriteFile saves the recording, and makes its folder. An earlier file is replaced whole or not at all.
func (r *Recording) WriteFile(path string) error {
	data, err := r.Encode()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".recording-*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(data)
	if err = errors.Join(err, file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

func pattern(text string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(text) })
}

var (
	idPattern    = pattern(`^[\w-]+$`)
	seedPattern  = pattern(`^[0-9a-f]{48}$`)
	stepsPattern = pattern(`^(\d+:\d+=-?\d+( |$))*$`)
)
