package main

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"net"
)

// serveUpstream answers GET requests for the given paths until the context ends. It takes its CPU from the servers
// that are measured, so it writes prepared bytes and does without net/http.
func serveUpstream(ctx context.Context, bodies map[string][]byte) (address string, err error) {
	responses := map[string][]byte{}
	for path, body := range bodies {
		responses["GET "+path+" HTTP/1.1\r\n"] = fmt.Appendf(nil,
			"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s", len(body), body)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", loopback+":0")
	if err != nil {
		return "", err
	}
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go answerRequests(conn, responses)
		}
	}()
	return listener.Addr().String(), nil
}

// answerRequests hangs up on a request that it has no response for.
func answerRequests(conn net.Conn, responses map[string][]byte) {
	defer conn.Close()
	in := bufio.NewReader(conn)
	for {
		line, err := in.ReadSlice('\n')
		response := responses[string(line)]
		for err == nil && len(bytes.TrimSpace(line)) > 0 {
			line, err = in.ReadSlice('\n')
		}
		if err != nil || response == nil {
			return
		}
		if _, err := conn.Write(response); err != nil {
			return
		}
	}
}
