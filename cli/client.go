package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/internal/server/rest"
	"github.com/toolrack/toolrack/tool"
)

const (
	tokenVariable  = "TOOLRACK_TOKEN"
	serverVariable = "TOOLRACK_SERVER"
)

func givenToken() string { return strings.TrimSpace(os.Getenv(tokenVariable)) }

// A client speaks REST to a server or, for the administrative commands, to the project's own rack.
type client struct {
	http        *http.Client
	base, token string
	// header is added to each request.
	header http.Header
}

func serverFlag(command *cobra.Command) {
	command.Flags().String("server", "", "act on the server at `URL` ("+serverVariable+"), with the token in "+tokenVariable)
}

// namedServer gives a client of the server that a command with [serverFlag] is to act on, or nil for the project.
func namedServer(command *cobra.Command) (*client, error) {
	flag := command.Flags().Lookup("server")
	address := cmp.Or(flag.Value.String(), os.Getenv(serverVariable))
	switch db := command.Flags().Changed("db"); {
	case db && flag.Value.String() != "":
		return nil, usagef("give either --db or --server, not both")
	case db || address == "" && !flag.Changed:
		return nil, nil
	}
	// An empty --server is refused here too: a script whose variable is unset must not seem to have deployed.
	if parsed, err := url.Parse(address); err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return nil, usagef("the server's address must be a URL such as https://tools.example.com, not %q", address)
	}
	// Following a redirect would turn a POST into a GET, which could then seem to succeed.
	direct := &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	return &client{http: direct, base: strings.TrimRight(address, "/"), token: givenToken()}, nil
}

// administer gives a command the flag --server, and has it run with a client. It returns the command.
func (a *app) administer(command *cobra.Command, run func(ctx context.Context, c *client, args []string) error) *cobra.Command {
	serverFlag(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		ctx := command.Context()
		if server, err := namedServer(command); err != nil {
			return err
		} else if server != nil {
			return run(ctx, server, args)
		}
		rack, err := a.open(ctx, func(options *toolrack.Options) { options.NeedDB = true })
		if err != nil {
			return err
		}
		defer rack.Close()
		// Whoever can open the database is its operator.
		caller := tool.CallerFrom(ctx)
		caller.Role = tool.RoleOperator
		local := &http.Client{Transport: inProcess{rack.TrustedHandler()}}
		return run(tool.WithCaller(ctx, caller), &client{http: local, base: "http://localhost"}, args)
	}
	return command
}

// refuseServer is for a command that works on the project alone, but that someone who has named a server would take
// to act there. advice says how to do the same on a server. As in administer, --db overrules the variable.
func refuseServer(advice string) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, _ []string) error {
		if os.Getenv(serverVariable) == "" || command.Flags().Changed("db") {
			return nil
		}
		return usagef("%s is set, but %s works only on the project on this machine. Unset it to go on here, or %s",
			serverVariable, command.CommandPath(), advice)
	}
}

// pathf fills each %s of a route with a segment, escaped.
func pathf(route string, segments ...string) string {
	escaped := make([]any, len(segments))
	for i, segment := range segments {
		escaped[i] = url.PathEscape(segment)
	}
	return fmt.Sprintf(route, escaped...)
}

// do sends body as JSON and decodes the answer into answer. Either may be nil. A refusal is a [*rest.Problem].
func (c *client) do(ctx context.Context, method, path string, body, answer any) error {
	var content io.Reader
	if body != nil {
		encoded, err := json.Marshal(body)
		if err != nil {
			return err
		}
		content = bytes.NewReader(encoded)
	}
	return c.send(ctx, method, path, "application/json", content, answer)
}

// send is do for a body of any media type. An answer that is an [io.Writer] gets the bytes as they are.
func (c *client) send(ctx context.Context, method, path, mediaType string, body io.Reader, answer any) error {
	request, err := http.NewRequestWithContext(ctx, method, c.base+path, body)
	if err != nil {
		return err
	}
	maps.Copy(request.Header, c.header)
	if body != nil {
		request.Header.Set("Content-Type", mediaType)
	}
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		return c.refusal(response)
	}
	if writer, ok := answer.(io.Writer); ok {
		_, err = io.Copy(writer, response.Body)
	} else if answer != nil {
		err = json.NewDecoder(response.Body).Decode(answer)
	}
	if err != nil {
		return fmt.Errorf("reading the answer of %s: %w", c.base, err)
	}
	return nil
}

func (c *client) refusal(response *http.Response) error {
	var problem rest.Problem
	if json.NewDecoder(response.Body).Decode(&problem) != nil || problem.Code == "" {
		return fmt.Errorf("%s answered %s. Check that it is the address of a toolrack server", c.base, response.Status)
	}
	if problem.Code == rest.Unauthorized && c.token == "" {
		problem.Detail = "the server needs a token. Set " + tokenVariable
	}
	problem.Detail = printable(problem.Detail)
	return &problem
}

// inProcess hands each request to a handler, and streams its answer back.
type inProcess struct{ handler http.Handler }

func (t inProcess) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	if request.Body == nil {
		request.Body = http.NoBody
	} else if request.ContentLength == 0 {
		request.ContentLength = -1
	}
	body, pipe := io.Pipe()
	w := &pipedAnswer{PipeWriter: pipe, header: http.Header{}, status: make(chan int, 1)}
	go func() {
		defer request.Body.Close()
		defer func() {
			w.WriteHeader(http.StatusOK)
			if cause := recover(); cause != nil {
				pipe.CloseWithError(fmt.Errorf("the answer broke off: %v", cause))
			}
			pipe.Close()
		}()
		t.handler.ServeHTTP(w, request)
	}()
	status := <-w.status
	return &http.Response{StatusCode: status, Status: http.StatusText(status), Body: body}, nil
}

type pipedAnswer struct {
	*io.PipeWriter
	header http.Header
	status chan int
	once   sync.Once
}

func (w *pipedAnswer) Header() http.Header { return w.header }

func (w *pipedAnswer) WriteHeader(status int) { w.once.Do(func() { w.status <- status }) }

func (w *pipedAnswer) Write(data []byte) (int, error) {
	w.WriteHeader(http.StatusOK)
	return w.PipeWriter.Write(data)
}
