package native

import (
	"math"
	"sync"
	"time"
	_ "time/tzdata" // a worker cannot read the machine's zones
)

// zones holds each *time.Location that has been loaded. The database bounds their number.
var zones sync.Map

// zonePeriod describes the stretch of time around an instant in which a zone's clocks do not change: its offset,
// its start and its end, all in milliseconds, and whether it is summer time. It returns nil for an unknown zone.
func zonePeriod(_ *State, args Args) (any, error) {
	zone := zoneNamed(args.String(0))
	if zone == nil {
		return nil, nil
	}
	at := time.UnixMilli(int64(args.Float(1))).In(zone)
	_, offset := at.Zone()
	start, end := at.ZoneBounds()
	from, until, summer := math.Inf(-1), math.Inf(1), at.IsDST()
	if !start.IsZero() {
		from = float64(start.UnixMilli())
	}
	if !end.IsZero() {
		until = float64(end.UnixMilli())
	}
	// The database has Ireland save time in winter, by a negative amount. CLDR names the summer.
	for _, months := range []int{4, 8} {
		later := at.AddDate(0, months, 0)
		if _, other := later.Zone(); later.IsDST() != at.IsDST() && other != offset {
			summer = offset > other
		}
	}
	return []any{offset * 1000, from, until, summer}, nil
}

func zoneNamed(name string) *time.Location {
	if zone, ok := zones.Load(name); ok {
		return zone.(*time.Location)
	}
	zone, err := time.LoadLocation(name)
	if err != nil {
		return nil
	}
	zones.Store(name, zone)
	return zone
}
