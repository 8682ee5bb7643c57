package location

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"
	_ "time/tzdata" // Small container images have no zone files, and hours must work there too.

	"github.com/ucpkit/ucpkit/ucp"
)

// Day is a day of the week.
type Day string

// The days.
const (
	Monday    Day = "monday"
	Tuesday   Day = "tuesday"
	Wednesday Day = "wednesday"
	Thursday  Day = "thursday"
	Friday    Day = "friday"
	Saturday  Day = "saturday"
	Sunday    Day = "sunday"
)

var week = []Day{Monday, Tuesday, Wednesday, Thursday, Friday, Saturday, Sunday}

// DailyHours is one shift of the regular week. Repeat a day for split shifts.
type DailyHours struct {
	// Day is the one on which the shift begins.
	Day Day `json:"day" ucp:"enum=monday|tuesday|wednesday|thursday|friday|saturday|sunday"`
	// Opens and Closes are local times, as HH:MM, and must differ. The store is closed at Closes,
	// which falls on the next day if it is the earlier. "00:00" to "23:59" is the whole day.
	Opens  string    `json:"opens" ucp:"format=clock"`
	Closes string    `json:"closes" ucp:"format=clock"`
	Extra  ucp.Extra `json:",omitzero"`
}

// Daily returns the same shift on each of days or, given none, on all seven.
func Daily(opens, closes string, days ...Day) []DailyHours {
	if len(days) == 0 {
		days = week
	}
	hours := make([]DailyHours, len(days))
	for i, day := range days {
		hours[i] = DailyHours{Day: day, Opens: opens, Closes: closes}
	}
	return hours
}

// ExceptionHours replaces the regular hours on some dates, from local midnight. Two may share a
// date only as split shifts: with the same dates, and both with times.
type ExceptionHours struct {
	// Title is shown to the shopper: "Thanksgiving".
	Title string `json:"title,omitzero"`
	// ValidFrom and ValidThrough are the first and last local dates, as YYYY-MM-DD.
	ValidFrom    string `json:"valid_from" ucp:"format=date"`
	ValidThrough string `json:"valid_through" ucp:"format=date"`
	// Opens and Closes are as in [DailyHours]. Without them the store is closed.
	Opens  string    `json:"opens,omitzero" ucp:"format=clock"`
	Closes string    `json:"closes,omitzero" ucp:"format=clock"`
	Extra  ucp.Extra `json:",omitzero"`
}

// Validate checks that the times come as a pair.
func (e *ExceptionHours) Validate() error {
	if (e.Opens == "") != (e.Closes == "") {
		return errors.New("needs both opens and closes, or neither")
	}
	return nil
}

// SchemaRule states Validate in JSON Schema.
func (*ExceptionHours) SchemaRule() string {
	return `{"dependentRequired": {"opens": ["closes"], "closes": ["opens"]}}`
}

const minutesInDay = 24 * 60

// shift is a span of minutes from the midnight that starts its day. It may end on the next day.
type shift struct{ opens, closes int32 }

func parseShift(opens, closes string) (shift, error) {
	from, okFrom := parseClock(opens)
	to, okTo := parseClock(closes)
	switch {
	case !okFrom || !okTo:
		return shift{}, errors.New("opens and closes must be times from 00:00 to 23:59")
	case from == to:
		return shift{}, errors.New("opens and closes must differ; the whole day is 00:00 to 23:59")
	case from == 0 && to == minutesInDay-1:
		to = minutesInDay
	case to < from:
		to += minutesInDay
	}
	return shift{from, to}, nil
}

func parseClock(s string) (minute int32, ok bool) {
	t, err := time.Parse("15:04", s)
	return int32(t.Hour()*60 + t.Minute()), err == nil
}

func (s shift) covers(minute int32) bool { return s.opens <= minute && minute < s.closes }

// moment is an instant on a local calendar and clock. Daylight saving needs no more care than
// that: a skipped time is never met, and a repeated one is judged alike twice.
type moment struct {
	day    int32 // since 1970-01-01
	minute int32
}

func momentOf(t time.Time) moment {
	year, month, day := t.Date()
	hour, minute, _ := t.Clock()
	midnight := time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
	return moment{int32(midnight.Unix() / (minutesInDay * 60)), int32(hour*60 + minute)}
}

// weekday returns the index in week of a day since 1970-01-01, a Thursday.
func weekday(day int32) int32 { return (day%7 + 7 + 3) % 7 }

// schedule is a location's hours, checked and ready to evaluate. The zero value is never open.
type schedule struct {
	zone       *time.Location
	regular    []regularShift
	exceptions []exception // in order, and apart
}

type regularShift struct {
	weekday int32
	shift
}

type exception struct {
	first, last int32
	shifts      []shift
}

// zones remembers time zones by name, since loading one reads a file.
type zones struct{ loaded sync.Map }

func (z *zones) load(name string) (*time.Location, error) {
	if zone, ok := z.loaded.Load(name); ok {
		return zone.(*time.Location), nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil || name == "" || name == "Local" || name == "localtime" {
		return nil, fmt.Errorf("timezone: %q is not an IANA name, such as America/Chicago", name)
	}
	z.loaded.Store(name, zone)
	return zone, nil
}

// schedule checks the rules of l's hours that a schema cannot state.
func (z *zones) schedule(l *Location) (s schedule, err error) {
	if l.Timezone == "" && !l.hasHours() {
		return s, nil
	}
	if s.zone, err = z.load(l.Timezone); err != nil {
		return schedule{}, err
	}
	s.regular = make([]regularShift, len(l.Hours))
	for i, h := range l.Hours {
		s.regular[i].weekday = int32(slices.Index(week, h.Day))
		if s.regular[i].shift, err = parseShift(h.Opens, h.Closes); err != nil {
			return schedule{}, fmt.Errorf("hours[%d]: %w", i, err)
		}
	}
	if s.exceptions, err = parseExceptions(l.ExceptionHours); err != nil {
		return schedule{}, err
	}
	return s, nil
}

func (l *Location) hasHours() bool { return len(l.Hours)+len(l.ExceptionHours) > 0 }

func parseExceptions(hours []ExceptionHours) ([]exception, error) {
	list := make([]exception, len(hours))
	for i := range hours {
		var err error
		if list[i], err = parseException(&hours[i]); err != nil {
			return nil, fmt.Errorf("exception_hours[%d]: %w", i, err)
		}
	}
	slices.SortFunc(list, func(a, b exception) int { return cmp.Compare(a.first, b.first) })
	merged := list[:0]
	for _, e := range list {
		if len(merged) == 0 || merged[len(merged)-1].last < e.first {
			merged = append(merged, e)
			continue
		}
		previous := &merged[len(merged)-1]
		if previous.first != e.first || previous.last != e.last || previous.shifts == nil || e.shifts == nil {
			date := time.Unix(int64(e.first)*minutesInDay*60, 0).UTC().Format(time.DateOnly)
			return nil, fmt.Errorf("exception_hours: two overlap on %s; only split shifts may, with the same dates and both with times", date)
		}
		previous.shifts = append(previous.shifts, e.shifts...)
	}
	return merged, nil
}

func parseException(h *ExceptionHours) (exception, error) {
	first, errFirst := time.Parse(time.DateOnly, h.ValidFrom)
	last, errLast := time.Parse(time.DateOnly, h.ValidThrough)
	if errFirst != nil || errLast != nil || last.Before(first) {
		return exception{}, errors.New("valid_from and valid_through must be dates such as 2026-12-24, in order")
	}
	e := exception{first: momentOf(first).day, last: momentOf(last).day}
	if h.Opens == "" && h.Closes == "" {
		return e, nil
	}
	s, err := parseShift(h.Opens, h.Closes)
	e.shifts = []shift{s}
	return e, err
}

// open reports whether a shift of that day, or one from the day before, covers m. An exception
// takes over at midnight: no shift but its own runs into its dates.
func (s *schedule) open(m moment) bool {
	today, yesterday := s.exceptionOn(m.day), s.exceptionOn(m.day-1)
	return s.covers(today, m.day, m.minute) ||
		(today == nil || today == yesterday) && s.covers(yesterday, m.day-1, m.minute+minutesInDay)
}

func (s *schedule) exceptionOn(day int32) *exception {
	for i := range s.exceptions {
		if e := &s.exceptions[i]; e.first <= day && day <= e.last {
			return e
		}
	}
	return nil
}

func (s *schedule) covers(e *exception, day, minute int32) bool {
	if e != nil {
		return slices.ContainsFunc(e.shifts, func(s shift) bool { return s.covers(minute) })
	}
	weekday := weekday(day)
	return slices.ContainsFunc(s.regular, func(r regularShift) bool { return r.weekday == weekday && r.covers(minute) })
}
