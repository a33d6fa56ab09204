package config

import (
	"math"
	"strconv"
	"strings"
	"time"
)

const (
	durationHint = `a duration above zero, such as "500ms", "10s", "2m" or "1h30m"`
	sizeHint     = `a size above zero, such as "64KB", "256MB" or "1GB"`
	rateHint     = `a number of calls in a period, such as "5/s", "30/min", "100/hour" or "1000/day"`
)

func parseDuration(text string) (time.Duration, bool) {
	duration, err := time.ParseDuration(text)
	return duration, err == nil && duration > 0
}

// ParseSize reads a positive number of bytes, such as "64KB".
func ParseSize(text string) (int64, bool) {
	unit := strings.TrimLeft(text, "0123456789.")
	size, err := strconv.ParseFloat(strings.TrimSuffix(text, unit), 64)
	switch strings.ToUpper(strings.TrimSpace(unit)) {
	case "B":
	case "KB", "KIB":
		size *= 1 << 10
	case "MB", "MIB":
		size *= 1 << 20
	case "GB", "GIB":
		size *= 1 << 30
	default:
		return 0, false
	}
	return int64(size), err == nil && size >= 1 && size < math.MaxInt64
}

func parseRate(text string) (Rate, bool) {
	count, unit, _ := strings.Cut(text, "/")
	calls, err := strconv.Atoi(strings.TrimSpace(count))
	rate := Rate{Calls: calls}
	switch strings.ToLower(strings.TrimSpace(unit)) {
	case "s", "sec", "second":
		rate.Period = time.Second
	case "m", "min", "minute":
		rate.Period = time.Minute
	case "h", "hr", "hour":
		rate.Period = time.Hour
	case "d", "day":
		rate.Period = 24 * time.Hour
	}
	return rate, err == nil && calls > 0 && rate.Period > 0
}
