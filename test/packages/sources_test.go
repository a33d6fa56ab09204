package packages

import (
	"encoding/json"
	"testing"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/internal/testenv"
)

func openFiles(t *testing.T, files map[string]string) *toolrack.Rack {
	t.Helper()
	rack, err := toolrack.Open(t.Context(), toolrack.Options{Dir: testenv.Project(t, files)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = rack.Close() })
	return rack
}

func TestFetchedPackageUsesTheInstalledPeer(t *testing.T) {
	rack := openFiles(t, map[string]string{
		"package.json":                    `{"dependencies": {"use-sync-external-store": "1.5.0"}}`,
		"node_modules/react/package.json": `{"name": "react", "version": "19.0.0"}`,
		"node_modules/react/index.js":     `exports.useSyncExternalStore = () => 'the installed one';`,
		"tools/peer.js": `import { defineTool } from 'toolrack';
			import { useSyncExternalStore } from 'use-sync-external-store/shim';
			export default defineTool({ description: 'Names the peer.', execute: () => useSyncExternalStore() });`,
	})
	if result, err := rack.Call(t.Context(), "peer", json.RawMessage("{}")); err != nil || result.Text() != "the installed one" {
		t.Errorf("got %v, %v; problems: %v", result, err, rack.Problems())
	}
}
