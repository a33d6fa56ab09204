package toolrack_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/tool"
)

const itemsUpload = `
import { IafItemSvc } from '@dtplatform/platform-api';
import { defineTool, items } from 'toolrack';

const widened = { _namespaces: ['east', 'west'] };
let late = Promise.resolve('');

export const peek = defineTool({
  description: 'Reads with a context of its own making.',
  async execute({ id }) {
    const { _list } = await IafItemSvc.getNamedUserItems({ query: {} }, widened);
    return (await IafItemSvc.getRelatedItems(id ?? _list[0]._id, {}, widened))._list;
  },
});
export const write = defineTool({ description: 'Writes.', execute: ({ to }) => items.collection(to).insertOne({ _id: 'new' }) });

let release;
export const linger = defineTool({
  description: 'Leaves a read behind.',
  execute() {
    late = new Promise((resolve) => { release = resolve; }).then(() => items.collection('assets').count()).catch((error) => error.message);
  },
});
export const collect = defineTool({ description: 'Lets that read go on.', execute: () => (release(), late) });
`

const valueTools = `
import { defineTool, items } from 'toolrack';

const kept = items.collection('kept');
const attempt = (promise) => promise.then(() => 'accepted', (error) => error.message);

export const resave = defineTool({
  description: 'Reads an item, and writes it back with more in it.',
  async execute() {
    const item = await kept.findOne({ _id: 9007199254740993n });
    const more = { set: new Set([1, 2n ** 70n]), map: new Map([['a', new Set()]]), float: 1e18, at: new Date(0), gone: undefined };
    await kept.replaceOne({ _id: item._id }, { ...item, ...more });
    const { safe, deep, float } = await kept.findOne({ float: 1e18 });
    return [safe, deep[1].n, float, await kept.insertOne({ _id: 2n ** 60n })].map((value) => typeof value).join(' ');
  },
});
export const lose = defineTool({
  description: 'Tries each value that JSON would lose, in each place.',
  async execute() {
    const loop = {};
    loop.v = loop;
    const values = [NaN, -Infinity, new Date('never'), [new Date(NaN)], { toJSON: () => null }, () => 1, Promise.resolve(1),
      new Error('x'), new Uint8Array(1), new WeakSet(), new Map([[{}, 1]]), loop];
    const uses = [(v) => kept.deleteMany({ v }), (v) => kept.insertOne({ v }), (v) => kept.updateMany({}, { $set: { v } })];
    const messages = await Promise.all(values.flatMap((v) => uses.map((use) => attempt(use(v)))));
    return { refused: messages.filter((message) => message.includes(' for v. ')).length, limit: await attempt(kept.find({}, { limit: NaN })) };
  },
});
`

func TestItemsKeepTheirValues(t *testing.T) {
	m := newTeam(t, toolrack.Options{})
	manager, _ := m.token("acme", "lead", tool.RoleManager)
	const fields = `"_id":9007199254740993,"safe":9007199254740991,"deep":[0,{"n":-12345678901234567890123}]`
	m.expect(manager, "POST /v1/collections/kept/import?format=json", "{"+fields+"}", 200)
	upload, _ := json.Marshal(map[string]any{"files": map[string]string{"toolrack.toml": "[allow]\nitems = ['kept']", "tools/a.js": valueTools}})
	m.expect(manager, "POST /v1/toolsets/values/versions", string(upload), 201)
	m.expect(manager, "POST /v1/tools/lose", `{}`, 200, `"refused":36`, "NaN for limit")
	m.expect(manager, "POST /v1/tools/resave", `{}`, 200, "number bigint number bigint")
	m.expect(manager, "GET /v1/collections/kept/export", "", 200,
		"{"+fields+`,"set":[1,1180591620717411303424],"map":{"a":[]},"float":1e+18,"at":"1970-01-01T00:00:00.000Z"}`+"\n"+`{"_id":1152921504606846976}`)
}

func TestItemsOverHTTP(t *testing.T) {
	m := newTeam(t, toolrack.Options{})
	manager, _ := m.token("acme", "lead", tool.RoleManager)
	east, _ := m.token("acme", "gamma", tool.RoleCaller, `,"namespaces":["east"]`)
	const assets = "/v1/collections/assets"
	m.expect(manager, "POST "+assets+"/import?format=csv&namespace=east&text=n", "_id;n\ne;1\n", 200, `"imported":1`)
	m.expect(manager, "POST "+assets+"/import?format=jsonl&namespace=west", strings.Repeat(`{"pad":"`+strings.Repeat("w", 1000)+`"}`+"\n", 9000), 200, `"imported":9000`)
	m.expect(manager, "POST "+assets+"/import?format=json&namespace=east", "[{},\n1]", 422, "line 2")
	m.expect(manager, "PUT "+assets+"/indexes/n?namespace=east", "", 204)

	m.expect(east, "POST "+assets+"/query", `{"filter":{"n":"1"},"count":true}`, 200, `"items":[{"_id":"e","n":"1"}]`, `"total":1`)
	m.expect(east, "POST "+assets+"/query", `{"filter":{"n":{"$like":1}}}`, 422, "$like")
	m.expect(east, "GET "+assets+"/export?format=csv", "", 200, "_id,n\ne,1\n")
	m.expect(east, "GET "+assets+"/export?namespace=west", "", 404)
	m.expect(rackToken, "POST "+assets+"/query", `{}`, 404)
	m.expect(manager, "POST "+assets+"/changes?namespace=east", `{"changes":[{"insert":[{"_id":"e"}]}]}`, 409)

	upload, _ := json.Marshal(map[string]any{"files": map[string]string{"toolrack.toml": "[allow]\nitems = ['assets']", "tools/a.js": itemsUpload}})
	m.expect(manager, "POST /v1/toolsets/stock/versions", string(upload), 201, "new collection assets")
	var list struct{ Collections []struct{ ID json.Number } }
	if err := json.Unmarshal([]byte(m.expect(manager, "GET /v1/collections", "", 200)), &list); err != nil {
		t.Fatal(err)
	}
	m.expect(east, "POST /v1/tools/peek", `{}`, 200, `[{"_id":"e","n":"1"}]`)
	m.expect(east, "POST /v1/tools/peek", `{"id":"`+list.Collections[1].ID.String()+`"}`, 502, "there is no collection")
	m.expect(east, "POST /v1/tools/write", `{"to":"assets"}`, 200, `"new"`)
	m.expect(east, "POST /v1/tools/write", `{"to":"orders"}`, 403, "to items under [allow]")
	m.expect(east, "POST /v1/tools/linger", `{}`, 200)
	m.expect(east, "POST /v1/tools/collect", `{}`, 200, "may not use items outside a call")
}
