package location_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ucpkit/ucpkit/location"
)

func open(hours []location.DailyHours, exceptions ...location.ExceptionHours) location.Location {
	return location.Location{ID: "bad", Name: "Store", Timezone: "America/Chicago", Hours: hours, ExceptionHours: exceptions}
}

func except(from, through, opens, closes string) location.ExceptionHours {
	return location.ExceptionHours{ValidFrom: from, ValidThrough: through, Opens: opens, Closes: closes}
}

func assertOpen(t *testing.T, l location.Location, at map[string]bool) {
	t.Helper()
	c := serve(t, directory(t, location.Store{Location: l}))
	for instant, want := range at {
		assert.Equal(t, want, len(c.search(`{"filters":{"hours":{"open_at":%q}}}`, instant).Locations) == 1, instant)
	}
}

// 2026-05-18 is a Monday, when Chicago is at -05:00.
func TestLOC06_LOC07_RegularHours(t *testing.T) {
	hours := append(location.Daily("09:00", "12:00", location.Monday), location.Daily("13:00", "17:00", location.Monday)...)
	hours = append(hours, location.Daily("00:00", "23:59", location.Wednesday)...)
	hours = append(hours, location.Daily("08:00", "23:59", location.Thursday)...)
	hours = append(hours, location.Daily("18:00", "00:00", location.Friday)...)
	hours = append(hours, location.Daily("22:00", "02:00", location.Sunday)...)
	assertOpen(t, open(hours), map[string]bool{
		"2026-05-18T08:59:59.999-05:00": false,
		"2026-05-18T09:00:00-05:00":     true,
		"2026-05-18T09:00:00Z":          false,
		"2026-05-19T06:59:59+09:00":     true,
		"2026-05-18T12:30:00-05:00":     false,
		"2026-05-18T16:59:59.999-05:00": true,
		"2026-05-18T17:00:00-05:00":     false,
		"2026-05-19T10:00:00-05:00":     false,
		"2026-05-20T00:00:00-05:00":     true,
		"2026-05-20T23:59:59-05:00":     true,
		"2026-05-21T00:00:00-05:00":     false,
		"2026-05-21T23:59:00-05:00":     false,
		"2026-05-22T23:59:59-05:00":     true,
		"2026-05-23T00:00:00-05:00":     false,
		"2026-05-24T01:00:00-05:00":     false,
		"2026-05-24T22:00:00-05:00":     true,
		"2026-05-25T01:59:00-05:00":     true,
		"2026-05-25T02:00:00-05:00":     false,
		"1969-12-29T10:00:00-06:00":     true,
	})
	assertOpen(t, named("unknown hours"), map[string]bool{"2026-05-18T12:00:00Z": false})
	serve(t, directory(t)).refuses(search, `{"filters":{"hours":{"open_at":"2026-05-18T12:00:00"}}}`, "$.filters.hours.open_at")
}

// Chicago's clocks skip from 02:00 to 03:00 on 2026-03-08 (08:00Z), and repeat 01:00 to 02:00 on
// 2026-11-01 (from 06:00Z, and again from 07:00Z). Both are Sundays.
func TestLOC06_DaylightSaving(t *testing.T) {
	assertOpen(t, open(location.Daily("22:00", "02:30", location.Saturday)), map[string]bool{
		"2026-03-08T07:59:59Z": true,
		"2026-03-08T08:00:00Z": false,
		"2026-11-01T08:29:59Z": true,
		"2026-11-01T08:30:00Z": false,
	})
	assertOpen(t, open(location.Daily("02:15", "02:45")), map[string]bool{
		"2026-03-08T07:20:00Z": false,
		"2026-03-08T08:20:00Z": false,
		"2026-03-09T07:20:00Z": true,
	})
	assertOpen(t, open(location.Daily("01:00", "01:30")), map[string]bool{
		"2026-11-01T06:15:00Z": true,
		"2026-11-01T06:45:00Z": false,
		"2026-11-01T07:15:00Z": true,
		"2026-11-01T07:45:00Z": false,
	})
	assertOpen(t, open(location.Daily("00:00", "23:59", location.Sunday)), map[string]bool{
		"2026-03-08T06:00:00Z": true,
		"2026-03-09T04:59:59Z": true,
		"2026-03-09T05:00:00Z": false,
		"2026-11-01T05:00:00Z": true,
		"2026-11-02T05:59:59Z": true,
		"2026-11-02T06:00:00Z": false,
	})
}

func TestLOC08_Exceptions(t *testing.T) {
	assertOpen(t, open(location.Daily("08:00", "02:00"),
		except("2026-12-31", "2027-01-01", "20:00", "04:00"),
		except("2026-12-23", "2026-12-24", "10:00", "14:00"),
		except("2026-12-25", "2026-12-25", "", ""),
		except("2026-12-23", "2026-12-24", "22:00", "01:00"),
	), map[string]bool{
		"2026-12-22T23:59:00-06:00": true,
		"2026-12-23T00:00:00-06:00": false, // The regular shift is cut at midnight.
		"2026-12-23T09:00:00-06:00": false,
		"2026-12-23T10:00:00-06:00": true,
		"2026-12-24T00:30:00-06:00": true, // An exception's own shift runs on within it,
		"2026-12-24T15:00:00-06:00": false,
		"2026-12-24T23:00:00-06:00": true,
		"2026-12-25T00:30:00-06:00": false, // but not into another.
		"2026-12-25T12:00:00-06:00": false,
		"2026-12-26T01:00:00-06:00": false, // No shift began on the closed day.
		"2026-12-26T08:00:00-06:00": true,
		"2027-01-02T03:00:00-06:00": true,
		"2027-01-03T03:00:00-06:00": false,
	})
	assertOpen(t, open(nil, except("2026-12-24", "2026-12-24", "10:00", "14:00")), map[string]bool{
		"2026-12-24T11:00:00-06:00": true,
		"2026-12-23T11:00:00-06:00": false,
	})
}

type badSchedule struct {
	fault string
	store location.Location
}

func badSchedules() []badSchedule {
	in := func(zone string) location.Location {
		l := open(location.Daily("08:00", "20:00"))
		l.Timezone = zone
		return l
	}
	timed, closed := except("2026-12-24", "2026-12-26", "10:00", "14:00"), except("2026-12-24", "2026-12-26", "", "")
	return []badSchedule{
		{"timezone", in("")},
		{"not an IANA name", in("Central Time")},
		{"not an IANA name", in("Local")},
		{"must differ", open(location.Daily("00:00", "00:00"))},
		{"00:00 to 23:59", open(location.Daily("08:00", "24:00"))},
		{"00:00 to 23:59", open(location.Daily("8:00", "20:00"))},
		{"must be one of monday", open(location.Daily("08:00", "20:00", "Mon"))},
		{"in order", open(nil, except("2026-12-26", "2026-12-24", "", ""))},
		{"such as 2026-12-24", open(nil, except("2026-02-30", "2026-03-01", "", ""))},
		{"opens and closes", open(nil, except("2026-12-24", "2026-12-24", "10:00", ""))},
		{"overlap on 2026-12-26", open(nil, except("2026-12-26", "2026-12-27", "15:00", "16:00"), timed)},
		{"overlap on 2026-12-25", open(nil, timed, except("2026-12-25", "2026-12-25", "15:00", "16:00"))},
		{"overlap", open(nil, timed, closed)},
		{"overlap", open(nil, closed, closed)},
	}
}

func TestLOC07_LOC08_ABadScheduleFailsAtTheStart(t *testing.T) {
	for _, tc := range badSchedules() {
		_, err := location.NewDirectory(location.DirectoryConfig{Stores: []location.Store{{Location: tc.store}}})
		require.ErrorContains(t, err, tc.fault)
		require.ErrorContains(t, err, `Stores[0] ("bad")`)
	}
}

func FuzzSchedule(f *testing.F) {
	f.Add("08:00", "02:00", "2026-12-24", "2026-12-26")
	f.Add("00:00", "23:59", "0000-01-01", "9999-12-31")
	f.Add("8:0", "", "2026-02-30", "")
	f.Fuzz(func(t *testing.T, opens, closes, from, through string) {
		l := open(location.Daily(opens, closes), except(from, through, opens, closes))
		if _, err := location.NewDirectory(location.DirectoryConfig{Stores: []location.Store{{Location: l}}}); err == nil {
			assert.NotEqual(t, opens, closes)
			assert.LessOrEqual(t, from, through)
		}
	})
}
