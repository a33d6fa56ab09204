package store

import (
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

// portable gives arguments the form in which both databases treat them alike.
// PostgreSQL refuses text with NUL or invalid UTF-8, so each becomes U+FFFD; what must stay exact goes in as []byte.
// A time is stored as microseconds since 1970, and the zero time as 0.
func portable(args []any) []any {
	converted := slices.Clone(args)
	for i, arg := range args {
		switch value := arg.(type) {
		case nil, int64, bool, []byte, driver.Valuer:
		case string:
			if !utf8.ValidString(value) || strings.Contains(value, "\x00") {
				converted[i] = CleanText(value)
			}
		case time.Time:
			converted[i] = int64(0)
			if !value.IsZero() {
				converted[i] = value.UnixMicro()
			}
		default:
			if named := reflect.ValueOf(arg); named.Kind() == reflect.String {
				converted[i] = CleanText(named.String())
			}
		}
	}
	return converted
}

// CleanText gives text as the database will keep it.
func CleanText(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}

// Time scans a BIGINT column that was written from a [time.Time].
func Time(into *time.Time) sql.Scanner { return timeColumn{into} }

type timeColumn struct{ into *time.Time }

func (c timeColumn) Scan(source any) error {
	var micros sql.NullInt64
	err := micros.Scan(source)
	if micros.Int64 != 0 {
		*c.into = time.UnixMicro(micros.Int64).UTC()
	}
	return err
}

// JSON keeps a value in a text column. It serves as an argument and, around a pointer, as a field.
func JSON(value any) interface {
	sql.Scanner
	driver.Valuer
} {
	return jsonColumn{value}
}

type jsonColumn struct{ value any }

func (c jsonColumn) Value() (driver.Value, error) {
	text, err := json.Marshal(c.value)
	return CleanText(string(text)), err
}

func (c jsonColumn) Scan(source any) error {
	var text sql.NullString
	if err := text.Scan(source); err != nil || !text.Valid {
		return err
	}
	return json.Unmarshal([]byte(text.String), c.value)
}
