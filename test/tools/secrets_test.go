package tools

import (
	"encoding/base64"
	"testing"
)

func TestStoredDataIsNotWrittenBackWithoutItsSecret(t *testing.T) {
	const key = "a-long-key-for-this-test"
	for name, stored := range map[string]string{"plain": key, "base64": base64.StdEncoding.EncodeToString([]byte("user:" + key))} {
		t.Run(name, func(t *testing.T) {
			f := open(t, files{
				".env":          "KEY=" + key,
				"toolrack.toml": "[allow]\nitems = ['kept']\n[secrets]\nKEY = ['127.0.0.1:1']",
				"tools/t.js": preamble + `
					import { items } from 'toolrack';
					const kept = items.collection('kept');
					export const put = make(() => kept.insertOne({ _id: 'a', key: '` + stored + `' }));
					export const resave = make(async () => kept.replaceOne({}, { ...(await kept.findOne({})), seen: true }));
					export const mark = make(async () => (await kept.updateOne({ key: '` + stored + `' }, { $set: { seen: true } })).modified);`,
			})
			f.expect("put", "", "a")
			f.expectParts("resave", "", "denied", "the secret KEY", "only the fields that change")
			f.expect("mark", "", "1")
		})
	}
}
