package main

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/jackc/pgx/v5"
)

// orderTable is 10,000 orders in a PostgreSQL of its own, which a user with no other rights may read.
func orderTable(ctx context.Context, p *project) error {
	address, err := startPostgres(ctx)
	if err != nil {
		return err
	}
	var db *pgx.Conn
	for deadline := time.Now().Add(time.Minute); db == nil; time.Sleep(50 * time.Millisecond) {
		if db, err = pgx.Connect(ctx, "postgres://owner@"+address+"/postgres"); err != nil && (ctx.Err() != nil || time.Now().After(deadline)) {
			return err
		}
	}
	defer db.Close(ctx)
	if _, err := db.Exec(ctx, `CREATE TABLE orders (id integer PRIMARY KEY, sku text, region text, cents integer, paid boolean);
		CREATE ROLE reader LOGIN; GRANT SELECT ON orders TO reader`); err != nil {
		return err
	}
	rows := rowsOf(1_000_000, 0)[:10_000]
	if _, err := db.Exec(ctx, "INSERT INTO orders SELECT * FROM json_populate_recordset(NULL::orders, $1)", encode(rows)); err != nil {
		return err
	}
	for i := range variants {
		order := rows[i*len(rows)/variants]
		p.calls = append(p.calls, call{object{"id": order.ID}, order})
	}
	p.env = []string{"ORDERS_URL=postgres://reader@" + address + "/postgres?sslmode=disable"}
	return p.allow("sql = [\"orders\"]\n[sql.orders]\nurl = \"${ORDERS_URL}\"")
}

// startPostgres gives the address at which a new server will soon listen. It ends with ctx.
func startPostgres(ctx context.Context) (string, error) {
	// Debian keeps the server's programs off PATH.
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	initdb, err := exec.LookPath(append(found, "initdb")[0])
	if err != nil {
		return "", fmt.Errorf("this measure needs PostgreSQL: %w", err)
	}
	listener, err := net.Listen("tcp", loopback+":0")
	if err != nil {
		return "", err
	}
	address := listener.Addr().(*net.TCPAddr)
	listener.Close()

	// The shell stops the server and removes its files when its input closes, however the benchmark ends.
	args := []string{"sh", "-c", `dir=$(mktemp -d) && cd "$dir" && trap 'rm -rf "$dir"' EXIT && trap '' INT &&
		"$0/initdb" -D data -U owner -A trust --no-sync >/dev/null &&
		"$0/pg_ctl" -s -D data -l log -o "-h $1 -p $2 -k '' -F" start && cat; "$0/pg_ctl" -s -D data -m immediate stop`,
		filepath.Dir(initdb), loopback, fmt.Sprint(address.Port)}
	if os.Geteuid() == 0 {
		// PostgreSQL refuses to run as root.
		args = append([]string{"runuser", "-u", "nobody", "--"}, args...)
	}
	server := exec.Command(args[0], args[1:]...)
	server.Stderr = os.Stderr
	input, err := server.StdinPipe()
	if err == nil {
		err = server.Start()
	}
	if err != nil {
		return "", err
	}
	context.AfterFunc(ctx, func() {
		input.Close()
		_ = server.Wait()
	})
	return address.String(), nil
}
