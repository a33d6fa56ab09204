package replay_test

import (
	"strings"
	"testing"

	"github.com/toolrack/toolrack/internal/host/replay"
	"github.com/toolrack/toolrack/internal/testenv"
)

func TestARecordingReplaysOnTheOtherEngine(t *testing.T) {
	testenv.Long(t)
	const body = `const { randomBytes, randomInt } = await import('node:crypto');
		const form = new FormData(); form.set('file', new File(['é'], 'a.txt'));
		const drawn = [Math.random(), crypto.randomUUID(), randomBytes(9).toString('hex'), randomInt(1e9)];
		await sleep(5);
		const answer = await get('/a?' + new URLSearchParams({ at: Date.now(), drawn }), { method: 'POST', body: form, signal: AbortSignal.timeout(9000) });
		fs.writeFileSync('out/a', answer);
		return [answer, new Date(), performance.now()]`
	for recorder, player := range map[string]string{"embedded": "v8", "v8": "embedded"} {
		t.Run("from "+recorder, func(t *testing.T) {
			u := newUpstream(t)
			t.Setenv("TOOLRACK_ENGINE", recorder)
			file := u.record(t, body, secrets)
			t.Setenv("TOOLRACK_ENGINE", player)
			if v := u.replay(t, file, body, nil); v.Status != replay.Same || !strings.Contains(file, `"result": [`) {
				t.Errorf("%s\n%s\n%s\n%.3000s", v.Status, v.Result, v.Requests, file)
			}
		})
	}
}
