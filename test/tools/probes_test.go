package tools

import (
	"fmt"
	"strings"
	"testing"

	"github.com/toolrack/toolrack/tool"
)

func TestAPackagesProbesAreQuietWhenTheCallSucceeds(t *testing.T) {
	for _, engine := range []string{"embedded", "v8"} {
		f := open(t, files{
			"toolrack.toml":                 fmt.Sprintf("engine = %q", engine),
			".env":                          "REGION=north\nSHOP_KEY=made-up",
			"package.json":                  `{"dependencies": {"sdk": "1.0.0"}}`,
			"node_modules/sdk/package.json": `{"name": "sdk", "version": "1.0.0"}`,
			"node_modules/sdk/index.js": `const fs = require('fs');
			exports.read = (path) => fs.promises.readFile(path).catch(() => {});
			exports.variable = (name) => process.env[name];
			exports.probe = async () => { fs.existsSync('/home/none/.sdkrc'); exports.variable('REGION'); await exports.read('/home/none/.aws/config'); };`,
			"tools/t.js": preamble + `import sdk from 'sdk'; import fs from 'node:fs';
			export const quiet = make(() => sdk.probe());
			export const fails = make(async () => { await sdk.probe(); throw new Error('no region'); });
			export const own = make(async () => { await sdk.probe(); await fs.promises.readFile('/home/none/.aws/config').catch(() => {}); return process.env.REGION; });
			export const needed = make(async () => { await sdk.read('/srv/data/a.csv'); sdk.variable('SHOP_KEY'); });
			export const beside = make(() => fs.existsSync('/home/none/.config/app.json'));`,
		})
		for name, want := range map[string][]string{
			"quiet": nil, "fails": {".sdkrc", "REGION", ".aws/config"}, "own": {"REGION", ".aws/config"},
			"needed": {"allow read /srv/data", "SHOP_KEY"}, "beside": {"allow read /home/none/.config/app.json"},
		} {
			result, err := f.Call(t.Context(), name, nil)
			if err != nil {
				f.contains(err.Error(), "no region")
				result.Notices = tool.AsError(err).Notices
			}
			notices := strings.Join(result.Notices, "\n")
			if f.contains(notices, want...); len(result.Notices) != len(want) || strings.Contains(notices, "allow read /home/none/.aws") {
				t.Errorf("on %s, %s has the notices %q", engine, name, notices)
			}
		}
	}
}
