//go:build unix

package testenv

import (
	"context"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"net/http/httptest"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

// A Server is a database that runs on a loopback port for as long as a test does.
type Server struct {
	// Addr is its host and port. URL also has the user and Password.
	Addr, URL, Password string
	// Certificate is what it shows, in PEM, to a client that asks for TLS. It is valid for 127.0.0.1.
	Certificate string

	t            testing.TB
	dir, port    string
	account      *syscall.Credential
	serve, probe []string
	signal       os.Signal
	stop         func()
}

func newServer(t testing.TB) *Server {
	t.Helper()
	Long(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	// Not t.TempDir, which another user cannot enter.
	dir, err := os.MkdirTemp("", "toolrack-server-")
	must(t, err)
	s := &Server{t: t, dir: dir, Addr: listener.Addr().String(), Password: rand.Text(), signal: os.Interrupt, stop: func() {}}
	_, s.port, _ = net.SplitHostPort(s.Addr)
	t.Cleanup(func() {
		s.stop()
		_ = os.RemoveAll(dir)
	})
	// PostgreSQL refuses to run as root.
	if os.Geteuid() == 0 {
		nobody, err := user.Lookup("nobody")
		must(t, err)
		s.account = &syscall.Credential{}
		_, err = fmt.Sscan(nobody.Uid+" "+nobody.Gid, &s.account.Uid, &s.account.Gid)
		must(t, err)
	}
	s.own(dir)
	return s
}

// Postgres starts PostgreSQL, with SCRAM passwords and optional TLS. Without it the test is skipped, or fails when CI is set.
func Postgres(t testing.TB) *Server {
	t.Helper()
	// Debian keeps the server's programs off PATH.
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if len(found) == 0 {
		found = []string{Program(t, "initdb")}
	}
	program := func(name string) string { return filepath.Join(filepath.Dir(found[0]), name) }
	s := newServer(t)
	s.URL = "postgres://tester:" + s.Password + "@" + s.Addr + "/postgres"
	create := s.command(program("initdb"), "--pgdata=data", "--username=tester", "--auth=scram-sha-256",
		"--pwfile="+s.write("password", s.Password), "--encoding=UTF8", "--no-locale", "--no-sync")
	if output, err := create.CombinedOutput(); err != nil {
		t.Fatalf("initdb: %v\n%s", err, output)
	}
	var key string
	s.Certificate, key = Certificate(t)
	s.serve = []string{program("postgres"), "-D", "data", "-h", "127.0.0.1", "-p", s.port, "-k", "", "-F", "--ssl=on",
		"--ssl_cert_file=" + s.write("cert.pem", s.Certificate), "--ssl_key_file=" + s.write("key.pem", key)}
	s.probe = []string{program("pg_isready"), "-h", "127.0.0.1", "-p", s.port, "-U", "tester"}
	s.Restart()
	return s
}

// MariaDB starts MariaDB, with a database named test and a user who may do anything. Without it the test is skipped, or fails when CI is set.
func MariaDB(t testing.TB) *Server {
	t.Helper()
	// Debian's server is not on an ordinary user's PATH.
	server, err := exec.LookPath("/usr/sbin/mariadbd")
	if err != nil {
		server = Program(t, "mariadbd")
	}
	install, client := Program(t, "mariadb-install-db"), Program(t, "mariadb")
	s := newServer(t)
	s.URL = "mysql://tester:" + s.Password + "@" + s.Addr + "/test"
	options := []string{"--no-defaults", "--datadir=" + filepath.Join(s.dir, "data"), "--innodb-log-file-size=4M", "--innodb-flush-method=nosync"}
	if output, err := s.command(append(append([]string{install}, options...), "--skip-test-db")...).CombinedOutput(); err != nil {
		t.Fatalf("mariadb-install-db: %v\n%s", err, output)
	}
	setUp := "CREATE DATABASE IF NOT EXISTS test;\nGRANT ALL ON *.* TO tester IDENTIFIED BY '" + s.Password + "' WITH GRANT OPTION;\n"
	s.serve = append(append([]string{server}, options...), "--bind-address=127.0.0.1", "--port="+s.port, "--skip-name-resolve",
		"--socket="+filepath.Join(s.dir, "socket"), "--character-set-server=utf8mb4", "--init-file="+s.write("init.sql", setUp))
	s.probe = []string{client, "--no-defaults", "--host=127.0.0.1", "--port=" + s.port, "--user=tester", "--password=" + s.Password, "--execute=DO 1"}
	s.signal = syscall.SIGTERM
	s.Restart()
	return s
}

// Redis starts Redis, with a password and nothing saved. Without it the test is skipped, or fails when CI is set.
func Redis(t testing.TB) *Server {
	t.Helper()
	server, client := Program(t, "redis-server"), Program(t, "redis-cli")
	s := newServer(t)
	s.URL = "redis://:" + s.Password + "@" + s.Addr
	s.serve = []string{server, "--bind", "127.0.0.1", "--port", s.port, "--save", "", "--requirepass", s.Password}
	s.probe = []string{client, "-h", "127.0.0.1", "-p", s.port, "-a", s.Password, "ping"}
	s.Restart()
	return s
}

// Nginx gives the path of nginx. Without it the test is skipped, or fails when CI is set.
func Nginx(t testing.TB) string {
	t.Helper()
	Long(t)
	// Debian's is not on an ordinary user's PATH.
	if path, err := exec.LookPath("/usr/sbin/nginx"); err == nil {
		return path
	}
	return Program(t, "nginx")
}

// Stop ends the server, until [Server.Restart].
func (s *Server) Stop() { s.stop() }

// Crash ends PostgreSQL at once, so that it loses what it has not written and recovers from its log at [Server.Restart].
func (s *Server) Crash() {
	defer func(usual os.Signal) { s.signal = usual }(s.signal)
	s.signal = syscall.SIGQUIT
	s.stop()
}

// Restart stops the server, which drops its connections, and returns when it answers on the same port again.
func (s *Server) Restart() {
	s.t.Helper()
	s.stop()
	log, err := os.Create(filepath.Join(s.dir, "log"))
	must(s.t, err)
	defer log.Close()
	server := s.command(s.serve...)
	server.Stdout, server.Stderr = log, log
	must(s.t, server.Start())
	ctx, exited := context.WithCancel(context.Background())
	go func() {
		_ = server.Wait()
		exited()
	}()
	s.stop = func() {
		_ = server.Process.Signal(s.signal)
		<-ctx.Done()
	}
	deadline := time.Now().Add(time.Minute)
	for poll := time.Tick(20 * time.Millisecond); s.command(s.probe...).Run() != nil; <-poll {
		if ctx.Err() != nil || time.Now().After(deadline) {
			output, _ := os.ReadFile(log.Name())
			s.t.Fatalf("%s did not start:\n%s", s.serve[0], output)
		}
	}
}

func (s *Server) command(words ...string) *exec.Cmd {
	command := exec.Command(words[0], words[1:]...)
	command.Dir, command.SysProcAttr = s.dir, &syscall.SysProcAttr{Credential: s.account}
	return command
}

func (s *Server) write(name, content string) string {
	path := filepath.Join(s.dir, name)
	must(s.t, os.WriteFile(path, []byte(content), 0o600))
	s.own(path)
	return path
}

func (s *Server) own(path string) {
	if s.account != nil {
		must(s.t, os.Chown(path, int(s.account.Uid), int(s.account.Gid)))
	}
}

// Certificate borrows the one that httptest serves, in PEM. It is valid for 127.0.0.1 and *.example.com.
func Certificate(t testing.TB) (certificate, key string) {
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	private, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	must(t, err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})),
		string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}))
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
