package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/sync/errgroup"
)

// A publishedServer is an MCP server from npm, with one call that needs no network, and a word of its answer.
type publishedServer struct {
	name, pkg, program string
	args               []string
	tool               string
	input              object
	answer             string
}

var publishedServers = []publishedServer{
	{"memory", "@modelcontextprotocol/server-memory", "mcp-server-memory", nil, "read_graph", object{}, "entities"},
	{"files", "@modelcontextprotocol/server-filesystem", "mcp-server-filesystem", []string{"."}, "list_directory", object{"path": "."}, "package.json"},
	{"everything", "@modelcontextprotocol/server-everything", "mcp-server-everything", nil, "echo", object{"message": "parcel"}, "parcel"},
	{"thinking", "@modelcontextprotocol/server-sequential-thinking", "mcp-server-sequential-thinking", nil, "sequentialthinking",
		object{"thought": "Count.", "thoughtNumber": 1, "totalThoughts": 1, "nextThoughtNeeded": false}, "thoughtNumber"},
	{"time", "time-mcp", "time-mcp", nil, "days_in_month", object{"date": "2024-02-01"}, "29"},
}

// mountServers leaves the project no tool of its own.
func mountServers(_ context.Context, p *project) error {
	var settings strings.Builder
	for _, s := range publishedServers {
		fmt.Fprintf(&settings, "[servers.%s]\npackage = %q\nargs = %s\nprefix = \"\"\nallow = { read = [\".\"] }\nenv = { MEMORY_FILE_PATH = %q }\n\n",
			s.name, s.pkg, encode(append([]string{}, s.args...)), filepath.Join(p.dir, "memory.jsonl"))
	}
	return p.replaceTool(settings.String())
}

func (p *project) replaceTool(settings string) error {
	if err := os.RemoveAll(filepath.Join(p.dir, "tools")); err != nil {
		return err
	}
	return writeFile(filepath.Join(p.dir, "toolrack.toml"), []byte(settings))
}

// fiveServers starts the servers as a client does, all at once: toolrack with all five, or Node for each.
var fiveServers = method{
	figures: []figure{{label: "start to all lists, ms"}, {label: "RSS after a call each, MB"}, {label: "PSS after a call each, MB"}},
	open: func(ctx context.Context, t *trial) (sampler, error) {
		programs := [][]string{{t.toolrack, "mcp"}}
		if t.contender == node {
			programs = nil
			for _, s := range publishedServers {
				programs = append(programs, slices.Concat([]string{t.node, filepath.Join(t.source, "node_modules", ".bin", s.program)}, s.args))
			}
		}
		once := func() ([]float64, error) { return t.sampleServers(ctx, programs) }
		_, err := once()
		return once, err
	},
}

func (t *trial) sampleServers(ctx context.Context, programs [][]string) ([]float64, error) {
	clients, processes := make([]*mcp.ClientSession, len(programs)), make([]*process, len(programs))
	begin := time.Now()
	var group errgroup.Group
	for i, program := range programs {
		s, err := startSession(t.command(ctx, t.project.dir, nil, program...))
		if err != nil {
			return nil, err
		}
		defer s.finish()
		processes[i] = s.process
		group.Go(func() (err error) {
			client := mcp.NewClient(&mcp.Implementation{Name: "bench"}, nil)
			if clients[i], err = client.Connect(ctx, &mcp.IOTransport{Reader: s.messages(), Writer: s.requests}, nil); err == nil {
				_, err = clients[i].ListTools(ctx, nil)
			}
			return s.explain(err)
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	listed := time.Since(begin)
	for i, s := range publishedServers {
		result, err := clients[i%len(clients)].CallTool(ctx, &mcp.CallToolParams{Name: s.tool, Arguments: s.input})
		if err != nil || result.IsError || !strings.Contains(string(encode(result.Content)), s.answer) {
			return nil, fmt.Errorf("%s answered %s, with the error %w", s.name, encode(result), err)
		}
	}
	rss, pss, err := memory(processes...)
	return []float64{milliseconds(listed), rss, pss}, err
}

// messages gives the server's output without the lines of text that some print among their messages.
func (s *session) messages() io.ReadCloser {
	kept, to := io.Pipe()
	go func() {
		for {
			line, err := s.answers.ReadBytes('\n')
			if err == nil && line[0] == '{' {
				_, err = to.Write(line)
			}
			if err != nil {
				to.CloseWithError(err)
				return
			}
		}
	}()
	return kept
}

// throughProxy times calls to the SDK's server on Bun, one at a time. Bun's own figure is the direct one, and the others pass the calls on.
var throughProxy = method{
	figures: []figure{{label: "one call at a time, ms"}},
	open: func(ctx context.Context, t *trial) (sampler, error) {
		remote := &trial{rig: t.rig, contender: bun, project: t.project}
		address, err := remote.listen(ctx)
		if t.running = remote.running; err == nil && t.contender != bun {
			address, err = t.listenAsProxy(ctx, address)
		}
		if err != nil {
			return nil, err
		}
		l := newLoad(address, t.project, false)
		during := func(d time.Duration) ([]float64, error) {
			latencies, err := l.keepCalling(0, time.Now().Add(d))
			if err != nil {
				return nil, t.running[len(t.running)-1].explain(err)
			}
			return []float64{quantile(latencies, 0.5)}, nil
		}
		_, err = during(t.warm)
		return func() ([]float64, error) { return during(t.window) }, err
	},
}

func (t *trial) listenAsProxy(ctx context.Context, remote string) (address string, err error) {
	proxy, url := *t.project, "http://"+remote+"/mcp"
	if proxy.dir, err = os.MkdirTemp(t.work, "proxy-"); err != nil {
		return "", err
	}
	proxy.env, t.project = []string{"REMOTE_URL=" + url, "REMOTE_TOKEN=" + token}, &proxy
	const settings = "[servers.remote]\nurl = %q\nprefix = \"\"\nheaders = { Authorization = \"Bearer ${REMOTE_TOKEN}\" }\nsecrets = { REMOTE_TOKEN = [%q] }\n"
	if err := proxy.replaceTool(fmt.Sprintf(settings, url, remote)); err != nil {
		return "", err
	}
	return t.listen(ctx)
}
