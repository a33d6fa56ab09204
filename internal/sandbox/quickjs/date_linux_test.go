package quickjs

import (
	"fmt"
	"os"
	"os/exec"
	"testing"

	"github.com/toolrack/toolrack/internal/testenv"
)

// localTimes makes every half hour of the days around each change of the clocks, in each way that takes a local time.
const localTimes = `const seen = [], pad = (n) => String(n).padStart(2, '0');
	for (let day = 1; day <= 365; day++) {
		const offset = (d) => new Date(Date.UTC(2011, 0, d)).getTimezoneOffset();
		if (offset(day - 1) === offset(day + 2)) continue;
		const utc = new Date(Date.UTC(2011, 0, day)), month = utc.getUTCMonth(), date = utc.getUTCDate();
		for (let half = 0; half < 48; half++) {
			const hour = half >> 1, minute = (half % 2) * 30, clock = pad(hour) + ':' + pad(minute);
			seen.push(+new Date(2011, month, date, hour, minute), Date.parse(utc.toISOString().slice(0, 11) + clock),
				+new Date(month + 1 + '/' + date + '/2011 ' + clock), new Date(2011, month, date, 12).setHours(hour, minute),
				new Date(2011, 0, 1, hour, minute).setDate(day), new Date(1999, month, date, hour, minute).setYear(2011));
		}
	}
	report([seen.length, new Date(NaN).setFullYear(2011), seen.reduce((sum, time) => (sum * 31 + time / 1000) % 1e9, 0)].join());`

func TestLocalTimesAroundChangesOfTheClocks(t *testing.T) {
	node := testenv.Node(t)
	// Lord Howe moves by half an hour, São Paulo moved at midnight, and Samoa skipped a day.
	for _, zone := range []string{"America/Denver", "Europe/Berlin", "Australia/Lord_Howe", "America/Sao_Paulo", "Pacific/Apia"} {
		t.Run(zone, func(t *testing.T) {
			// The C library reads its environment once, so each zone needs a process.
			if os.Getenv("TZ") != zone {
				again := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
				again.Env = append(os.Environ(), "TZ="+zone)
				if output, err := again.CombinedOutput(); err != nil {
					t.Fatalf("%v\n%s", err, output)
				}
				return
			}
			want, err := exec.CommandContext(t.Context(), node, "-e", "const report = console.log;"+localTimes).Output()
			if err != nil || want[0] == '0' {
				t.Fatalf("under Node: %s, %v", want, err)
			}
			if got, err := run(t, New(testMemory), localTimes); err != nil || fmt.Sprintln(got...) != string(want) {
				t.Errorf("got %v, %v; want %s", got, err, want)
			}
		})
	}
}
