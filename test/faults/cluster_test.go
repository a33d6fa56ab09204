//go:build linux

package faults_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/toolrack/toolrack/internal/testenv"
)

// A cluster is three replicas on one database, behind nginx.
type cluster struct {
	t        *testing.T
	random   *rand.Rand
	database *testenv.Server
	replicas []*server
	managers []client
	load     *load
	// live is the version that was last acknowledged for each tenant, and submitted counts all versions.
	live      map[string]int
	submitted int
}

// engines has the engine of each tenant's tools and sandboxed server.
var engines = map[string]string{"north": "embedded", "south": "v8"}

var faults = []struct {
	name  string
	cause func(*cluster)
}{
	{"kill every worker", func(c *cluster) {
		killed := 0
		c.load.whileInFlight(c.t, func() {
			for _, replica := range c.replicas {
				killed += replica.killWorkers()
			}
		})
		if killed == 0 {
			c.t.Error("there was no worker to kill")
		}
	}},
	{"kill a replica", func(c *cluster) {
		victim := c.anyReplica()
		c.load.whileInFlight(c.t, func() { victim.end(syscall.SIGKILL) })
		c.load.awaitSuccesses(c.t)
		victim.start()
	}},
	{"kill every replica", func(c *cluster) {
		c.load.whileInFlight(c.t, func() {
			for _, replica := range c.replicas {
				replica.end(syscall.SIGKILL)
			}
		})
		c.startReplicas()
	}},
	{"drain a replica", func(c *cluster) {
		victim := c.anyReplica()
		victim.end(syscall.SIGTERM)
		victim.start()
	}},
	{"crash PostgreSQL", func(c *cluster) {
		c.load.whileInFlight(c.t, c.database.Crash)
		c.database.Restart()
	}},
	{"restart PostgreSQL", func(c *cluster) { c.database.Restart() }},
	{"crash the remote server", func(c *cluster) { c.load.whileInFlight(c.t, c.load.remote.crash) }},
	{"switch versions", func(c *cluster) {
		c.publish(c.managers[0])
		c.publish(c.managers[1])
		c.load.awaitSuccesses(c.t)
		manager := c.managers[c.random.IntN(len(c.managers))]
		manager.insist(c.t, "POST /v1/toolsets/work/rollback", object{"version": 1})
		c.live[manager.tenant] = 1 + slices.Index(c.managers, manager)
	}},
}

func (c *cluster) anyReplica() *server { return c.replicas[c.random.IntN(len(c.replicas))] }

func (c *cluster) startReplicas() {
	for _, replica := range c.replicas {
		replica.launch()
	}
	for _, replica := range c.replicas {
		replica.awaitReady()
	}
}

func (c *cluster) publish(manager client) {
	c.submitted++
	upstream := c.load.upstream.URL
	manager.insist(c.t, "POST /v1/toolsets/work/versions", object{"files": object{
		"tools/work.ts": source(c.t, "work.ts", "UPSTREAM", upstream, "VERSION", fmt.Sprint(c.submitted)),
		"toolrack.toml": fmt.Sprintf("engine = %q\n[allow]\nnet = [%q]\n", engines[manager.tenant], strings.TrimPrefix(upstream, "http://")),
	}})
	c.live[manager.tenant] = c.submitted
}

func TestReplicasUnderFaults(t *testing.T) {
	withDeno(t)
	c := &cluster{t: t, random: rand.New(rand.NewPCG(*seed, 0)), database: testenv.Postgres(t), load: newLoad(t), live: map[string]int{}}
	for range 3 {
		c.replicas = append(c.replicas, newRack(t, t.TempDir(), t.TempDir(), "--db", c.database.URL, "--upload-private-host", "127.0.0.1"))
	}
	c.startReplicas()
	operator := balance(t, c.replicas).operator()
	var callers []client
	for _, tenant := range []string{"north", "south"} {
		manager := operator.newTenant(t, tenant)
		c.managers = append(c.managers, manager)
		c.publish(manager)
		manager.mount(t, engines[tenant], c.load.upstream, c.load.remote)
		// Both tenants have the same users, and all users send the same keys.
		for user := range 6 {
			callers = append(callers, operator.newUser(t, tenant, fmt.Sprint("user", user), "caller"))
		}
	}
	c.awaitVersions()

	stop := c.load.start(callers)
	defer stop()
	c.load.awaitSuccesses(t)
	times := 1
	if *long {
		times = *rounds
	}
	for range times {
		for _, i := range c.random.Perm(len(faults)) {
			began := time.Now()
			faults[i].cause(c)
			c.load.awaitSuccesses(t)
			t.Logf("%s: serving again after %v", faults[i].name, time.Since(began).Round(time.Millisecond))
		}
	}
	stop()

	c.awaitVersions()
	c.load.verify(t, c.managers)
	t.Logf("seed %d, %d faults", *seed, times*len(faults))
}

// awaitVersions waits until each replica runs the version that was last acknowledged, on the tenant's engine.
func (c *cluster) awaitVersions() {
	for _, manager := range c.managers {
		for _, replica := range c.replicas {
			manager.base = replica.operator().base
			want := fmt.Sprintf(`"version":"%d","engine":%q`, c.live[manager.tenant], engines[manager.tenant])
			await(c.t, fmt.Sprintf("%s of %s at %s", want, manager.tenant, replica.addr), func() bool {
				return strings.Contains(string(manager.do("POST /v1/tools/assign", object{"nonce": "probe"}).Result), want)
			})
		}
	}
}
