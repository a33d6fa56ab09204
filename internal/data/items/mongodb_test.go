//go:build unix && mongodb

package items

import (
	"encoding/json"
	"net"
	"os/exec"
	"strconv"
	"testing"

	"github.com/tidwall/gjson"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/toolrack/toolrack/internal/store/storetest"
)

func toBSON(v value) any {
	if whole, err := strconv.ParseInt(v.Raw, 10, 64); err == nil {
		return whole
	}
	if v.Type != gjson.JSON {
		return v.Value()
	}
	list, members := bson.A{}, bson.D{}
	for name, child := range v.ForEach {
		converted := toBSON(child)
		list, members = append(list, converted), append(members, bson.E{Key: name.Str, Value: converted})
	}
	if v.IsArray() {
		return list
	}
	return members
}

func startMongoDB(t *testing.T) *mongo.Collection {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	storetest.Must(t, err)
	address := listener.Addr().String()
	listener.Close()
	_, port, _ := net.SplitHostPort(address)
	server := exec.CommandContext(t.Context(), "mongod", "--dbpath", t.TempDir(), "--bind_ip", "127.0.0.1", "--port", port, "--nounixsocket")
	storetest.Must(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() })
	client, err := mongo.Connect(options.Client().ApplyURI("mongodb://" + address))
	storetest.Must(t, err)
	return client.Database("test").Collection("things")
}

func TestAgainstMongoDB(t *testing.T) {
	g, ctx, collection := newGenerator(2), t.Context(), startMongoDB(t)
	items := g.items(200)
	for _, item := range items {
		_, err := collection.InsertOne(ctx, toBSON(gjson.ParseBytes(item)))
		storetest.Must(t, err)
	}
	ask := variants(t, items)
	for range 3000 {
		q := g.query()
		how := options.Find().SetSort(toBSON(gjson.ParseBytes(q.Sort))).SetSkip(int64(q.Offset))
		if q.Project != nil {
			how.SetProjection(toBSON(gjson.ParseBytes(q.Project)))
		}
		if q.Limit != nil {
			how.SetLimit(int64(*q.Limit))
		}
		cursor, err := collection.Find(ctx, toBSON(gjson.ParseBytes(q.Filter)), how)
		if err != nil {
			t.Errorf("MongoDB refuses %s: %v", q.Filter, err)
			continue
		}
		var want []json.RawMessage
		for cursor.Next(ctx) {
			text, err := bson.MarshalExtJSON(cursor.Current, false, false)
			storetest.Must(t, err)
			want = append(want, text)
		}
		storetest.Must(t, cursor.Err())
		for variant, page := range ask(q) {
			if problem := difference(page.Items, want); problem != "" {
				t.Errorf("variant %d, filter %s, sort %s, project %s: %s", variant, q.Filter, q.Sort, q.Project, problem)
				break
			}
		}
	}
}
