package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

const connections = 32

// A load is the clients of one HTTP server. They share its cores, so they do without net/http's client.
type load struct {
	address string
	project *project
	// stateless holds each client's calls. It is empty when each connection is to open a session.
	stateless [connections][]*exchange
}

func newLoad(address string, p *project, inSessions bool) *load {
	l := &load{address: address, project: p}
	if !inSessions {
		frame := l.poster("Mcp-Protocol-Version: "+statelessRevision, "Mcp-Method: tools/call", "Mcp-Name: "+p.tool)
		for client := range connections {
			l.stateless[client] = p.exchanges(client, statelessMeta, frame)
		}
	}
	return l
}

// poster gives a function that wraps a message in a request with these further headers.
func (l *load) poster(headers ...string) func(message []byte) []byte {
	head := strings.Join(append([]string{
		"POST /mcp HTTP/1.1", "Host: " + l.address, "Authorization: Bearer " + token,
		"Content-Type: application/json", "Accept: application/json, text/event-stream",
	}, headers...), "\r\n")
	return func(message []byte) []byte {
		return fmt.Appendf(nil, "%s\r\nContent-Length: %d\r\n\r\n%s", head, len(message), message)
	}
}

// openSession shakes hands on the connection that will make the calls, since a session lives in one process.
func (l *load) openSession(conn net.Conn, in *bufio.Reader, client int) ([]*exchange, error) {
	frame := l.poster()
	params := object{"protocolVersion": sessionRevision, "capabilities": object{}, "clientInfo": clientInfo}
	for i, message := range []object{
		{"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params},
		{"jsonrpc": "2.0", "method": "notifications/initialized"},
	} {
		if _, err := conn.Write(frame(encode(message))); err != nil {
			return nil, err
		}
		response, err := http.ReadResponse(in, nil)
		if err != nil {
			return nil, err
		}
		if err := response.Body.Close(); err != nil {
			return nil, err
		}
		if response.StatusCode/100 != 2 {
			return nil, fmt.Errorf("%s got %s", message["method"], response.Status)
		}
		if i == 0 {
			frame = l.poster("Mcp-Protocol-Version: "+sessionRevision, "Mcp-Session-Id: "+response.Header.Get("Mcp-Session-Id"))
		}
	}
	return l.project.exchanges(client, nil, frame), nil
}

// run has each client make one call after another, at least one, until the time is up. It gives every call's milliseconds.
func (l *load) run(d time.Duration) ([]float64, error) {
	end := time.Now().Add(d)
	var latencies [connections][]float64
	var group errgroup.Group
	for client := range connections {
		group.Go(func() (err error) {
			latencies[client], err = l.keepCalling(client, end)
			return err
		})
	}
	err := group.Wait()
	return slices.Concat(latencies[:]...), err
}

func (l *load) keepCalling(client int, end time.Time) ([]float64, error) {
	conn, err := net.DialTimeout("tcp", l.address, patience)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	if err := conn.SetDeadline(end.Add(patience)); err != nil {
		return nil, err
	}
	in := bufio.NewReaderSize(conn, 16<<10)
	exchanges := l.stateless[client]
	if exchanges == nil {
		if exchanges, err = l.openSession(conn, in, client); err != nil {
			return nil, fmt.Errorf("opening a session: %w", err)
		}
	}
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
