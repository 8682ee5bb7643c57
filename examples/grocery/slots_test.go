package main

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSlotsFollowChicagosClock(t *testing.T) {
	zone, err := time.LoadLocation(timezone)
	require.NoError(t, err)
	for now, first := range map[string]string{
		"2027-01-05 09:00": "2027-01-05T10:00:00-06:00",
		"2027-01-05 09:01": "2027-01-05T12:00:00-06:00",
		"2027-12-31 17:30": "2028-01-01T08:00:00-06:00",
		"2027-03-13 22:00": "2027-03-14T08:00:00-05:00",
		"2027-11-06 22:00": "2027-11-07T08:00:00-06:00",
	} {
		at, err := time.ParseInLocation("2006-01-02 15:04", now, zone)
		require.NoError(t, err)
		offered := slots(at, 0)
		require.Len(t, offered, 6)
		assert.Equal(t, first, offered[0].Start.Format(time.RFC3339))
	}
}
