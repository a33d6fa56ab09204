package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http/httputil"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"
)

const connections = 32

// A load is the clients of one HTTP server. They share its cores, so they do without net/http's client.
type load struct {
	address string
	clients [connections][]*exchange
}

func newLoad(address string, p *project) *load {
	l := &load{address: address}
	for i := range l.clients {
		l.clients[i] = p.exchanges(overHTTP, address, i)
	}
	return l
}

// run has each client make one call after another, at least one, until the time is up. It gives every call's milliseconds.
func (l *load) run(d time.Duration) ([]float64, error) {
	end := time.Now().Add(d)
	var latencies [connections][]float64
	var group errgroup.Group
	for i, exchanges := range l.clients {
		group.Go(func() (err error) {
			latencies[i], err = l.keepCalling(exchanges, end)
			return err
		})
	}
	err := group.Wait()
	return slices.Concat(latencies[:]...), err
}

func (l *load) keepCalling(exchanges []*exchange, end time.Time) ([]float64, error) {
	conn, err := net.DialTimeout("tcp", l.address, patience)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	if err := conn.SetDeadline(end.Add(patience)); err != nil {
		return nil, err
	}
	in := bufio.NewReaderSize(conn, 16<<10)
	var body bytes.Buffer
	var latencies []float64
	for sent := time.Now(); len(latencies) == 0 || sent.Before(end); sent = time.Now() {
		e := exchanges[len(latencies)%len(exchanges)]
		if _, err := conn.Write(e.request); err != nil {
			return nil, err
		}
		if err := readResponse(in, &body); err != nil {
			return nil, fmt.Errorf("reading a response: %w", err)
		}
		latencies = append(latencies, milliseconds(time.Since(sent)))
		if err := e.check(body.Bytes()); err != nil {
			return nil, err
		}
	}
	return latencies, nil
}

// readResponse puts the next response's body in body. Any status but 200 is an error.
func readResponse(in *bufio.Reader, body *bytes.Buffer) error {
	line, err := in.ReadSlice('\n')
	if err != nil {
		return err
	}
	var refusal string
	if !bytes.HasPrefix(line, []byte("HTTP/1.1 200")) {
		refusal = string(line)
	}
	length := -1
	for {
		if line, err = in.ReadSlice('\n'); err != nil {
			return err
		}
		name, value, isHeader := bytes.Cut(line, []byte(":"))
		if !isHeader {
			break
		}
		if bytes.EqualFold(name, []byte("Content-Length")) {
			if length, err = strconv.Atoi(string(bytes.TrimSpace(value))); err != nil {
				return err
			}
		}
	}
	body.Reset()
	if length >= 0 {
		_, err = io.CopyN(body, in, int64(length))
	} else if _, err = body.ReadFrom(httputil.NewChunkedReader(in)); err == nil {
		_, err = in.Discard(len("\r\n"))
	}
	if refusal != "" {
		return fmt.Errorf("%s%.600s", refusal, body)
	}
	return err
}
