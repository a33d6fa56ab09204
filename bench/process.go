package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"sync"
	"time"
)

const (
	loopback = "127.0.0.1"
	// patience is how long a server may take to start or to answer.
	patience = 30 * time.Second
	// keptOutput bounds what is kept of a process's standard error.
	keptOutput = 2000
)

var announcement = regexp.MustCompile(`http://` + regexp.QuoteMeta(loopback) + `:(\d+)\s`)

// A process is a server that the benchmark started.
type process struct {
	command *exec.Cmd
	// ended is closed when it has exited, and wrote is signalled when stderr has grown.
	ended, wrote chan struct{}
	mu           sync.Mutex
	stderr       []byte
}

func start(command *exec.Cmd) (*process, error) {
	p := &process{command: command, ended: make(chan struct{}), wrote: make(chan struct{}, 1)}
	command.Stderr = p
	if err := command.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = command.Wait()
		close(p.ended)
	}()
	return p, nil
}

// Write keeps the start of the process's standard error.
func (p *process) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stderr = append(p.stderr, data[:min(len(data), keptOutput-len(p.stderr))]...)
	select {
	case p.wrote <- struct{}{}:
	default:
	}
	return len(data), nil
}

func (p *process) said() []byte {
	p.mu.Lock()
	defer p.mu.Unlock()
	return bytes.Clone(p.stderr)
}

// explain adds what the process wrote to an error.
func (p *process) explain(err error) error {
	if err == nil {
		return nil
	}
	if said := bytes.TrimSpace(p.said()); len(said) > 0 {
		return fmt.Errorf("%w\nstandard error: %s", err, said)
	}
	return err
}

// port waits for the process to say where it listens.
func (p *process) port() (string, error) {
	timeout := time.After(patience)
	for {
		if match := announcement.FindSubmatch(p.said()); match != nil {
			return string(match[1]), nil
		}
		select {
		case <-p.wrote:
		case <-p.ended:
			return "", p.explain(errors.New("the server ended before it listened"))
		case <-timeout:
			return "", p.explain(fmt.Errorf("the server did not listen within %s", patience))
		}
	}
}

func (p *process) stop() {
	_ = p.command.Process.Kill()
	<-p.ended
}

// A session is a process that speaks MCP on its standard input and output.
type session struct {
	*process
	requests io.WriteCloser
	pipe     *os.File
	answers  *bufio.Reader
}

func startSession(command *exec.Cmd) (*session, error) {
	requests, err := command.StdinPipe()
	if err != nil {
		return nil, err
	}
	// Unlike StdoutPipe's, this pipe takes a deadline and can still be read once the process has ended.
	pipe, stdout, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer stdout.Close()
	command.Stdout = stdout
	p, err := start(command)
	if err != nil {
		return nil, errors.Join(err, pipe.Close())
	}
	return &session{p, requests, pipe, bufio.NewReader(pipe)}, nil
}

// call makes an exchange, and gives the moment at which the answer had arrived but was not yet checked.
func (s *session) call(e *exchange) (time.Time, error) {
	var answer []byte
	err := s.pipe.SetReadDeadline(time.Now().Add(patience))
	if err == nil {
		_, err = s.requests.Write(e.request)
	}
	if err == nil {
		answer, err = s.answers.ReadBytes('\n')
	}
	answered := time.Now()
	if err != nil {
		s.stop()
		return answered, s.explain(fmt.Errorf("no answer: %w", err))
	}
	return answered, s.explain(e.check(answer))
}

// finish lets the server exit by itself, since Node writes its compile cache only then.
func (s *session) finish() {
	_ = s.requests.Close()
	select {
	case <-s.ended:
	case <-time.After(2 * time.Second):
		s.stop()
	}
	_ = s.pipe.Close()
}
