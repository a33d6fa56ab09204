package sqlconn

import (
	"errors"
	"testing"
)

func TestAnUploadsOptionIsNotPassedOver(t *testing.T) {
	for query, want := range map[string]error{
		"sslmode=require&channel_binding=require": nil,
		"search_path=north":                       errUploadOption,
		"options=-c%20role%3Dreader":              errUploadOption,
	} {
		var db DB
		db.Realm, db.URL = "north", "postgres://reader@db.test/shop?"+query
		if _, err := postgresConfig(db); !errors.Is(err, want) {
			t.Errorf("%s gave %v", query, err)
		}
	}
}
