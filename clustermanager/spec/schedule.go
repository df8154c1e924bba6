package spec

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Schedule is a systemd OnCalendar expression, in UTC. hk takes those that repeat
// for ever and that it can work out: a word such as daily, or
// [WEEKDAYS] [*-MONTH-DAY] [HOUR:MINUTE[:SECOND]].
type Schedule string

// minGap leaves each master time for its turn.
const minGap = 15 * time.Second

var (
	errScheduleShape = errors.New(`write it as systemd does, in UTC: daily, hourly, "*:0/30" or "Mon..Fri 03:15"`)

	// A number, perhaps the end of its range, perhaps a step.
	calendarItem = regexp.MustCompile(`^(\d\d?)(?:\.\.(\d\d?))?(?:/(\d\d?))?$`)
)

// OnCalendar returns the schedule for a timer, without a time zone, or "" for
// one that is empty or not valid. Steps are spelt out, because systemd 252 skips
// a tick after a step that overshoots: *:3/13 goes from 00:55 to 01:16.
func (s Schedule) OnCalendar() string {
	c, err := s.calendar()
	if err != nil {
		return ""
	}
	list := func(values []int, all int) string {
		if len(values) == all {
			return "*"
		}
		return strings.ReplaceAll(strings.Trim(fmt.Sprintf("%02d", values), "[]"), " ", ",")
	}
	text := fmt.Sprintf("*-%s-%s %s:%s:%s", list(c.months, 12), list(c.days, 31), list(c.hours, 24), list(c.minutes, 60), list(c.seconds, 60))
	if len(c.weekdays) == 7 {
		return text
	}
	var names []string
	for _, day := range c.weekdays {
		names = append(names, time.Weekday((day + 1) % 7).String()[:3])
	}
	return strings.Join(names, ",") + " " + text
}

// Gaps returns the least and the most time between two ticks. Both are zero for
// a schedule that is empty or not valid.
func (s Schedule) Gaps() (shortest, longest time.Duration) {
	c, err := s.calendar()
	if err != nil {
		return 0, 0
	}
	return c.gaps()
}

func (s Schedule) valid() error {
	c, err := s.calendar()
	if err != nil {
		return fmt.Errorf("%s is not a schedule: %w", quote(s), err)
	}
	switch shortest, _ := c.gaps(); {
	case shortest == 0:
		return fmt.Errorf("%s names a day that never comes", quote(s))
	case shortest < minGap:
		return fmt.Errorf("%s has ticks %s apart, and the least is %s", quote(s), shortest, minGap)
	}
	return nil
}

// calendar lists, in order, the values that each part of a tick may have.
type calendar struct {
	// weekdays start with Monday, at 0.
	weekdays, months, days, hours, minutes, seconds []int
}

func (s Schedule) calendar() (calendar, error) {
	text := strings.TrimSuffix(strings.Join(strings.Fields(string(s)), " "), " UTC")
	if meaning, ok := map[string]string{
		"minutely": "*:*", "hourly": "*:00", "daily": "00:00", "weekly": "Mon", "monthly": "*-*-01",
		"quarterly": "*-01/3-01", "semiannually": "*-01,07-01", "yearly": "*-01-01",
	}[text]; ok {
		text = meaning
	}
	words := strings.Split(text, " ")
	next := func(fallback string, fits func(string) bool) (word string) {
		if len(words) == 0 || !fits(words[0]) {
			return fallback
		}
		word, words = words[0], words[1:]
		return word
	}
	weekdays := next("Mon..Sun", func(word string) bool { return !strings.ContainsAny(word, "-:") })
	date := strings.Split(next("*-*-*", func(word string) bool { return strings.HasPrefix(word, "*-") }), "-")
	clock := strings.Split(next("00:00", func(word string) bool { return strings.Contains(word, ":") }), ":")
	if len(words) > 0 || len(date) != 3 || len(clock) > 3 {
		return calendar{}, errScheduleShape
	}
	clock = append(clock, "00")

	var c calendar
	var err error
	if c.weekdays, err = parseWeekdays(weekdays); err != nil {
		return calendar{}, err
	}
	for _, part := range []struct {
		values     *[]int
		name, text string
		low, high  int
	}{
		{&c.months, "months", date[1], 1, 12}, {&c.days, "days", date[2], 1, 31},
		{&c.hours, "hours", clock[0], 0, 23}, {&c.minutes, "minutes", clock[1], 0, 59}, {&c.seconds, "seconds", clock[2], 0, 59},
	} {
		if *part.values = parseCalendarPart(part.text, part.low, part.high); *part.values == nil {
			return calendar{}, fmt.Errorf("its %s must be *, or a list of N, N..M, N/STEP or N..M/STEP within %d..%d", part.name, part.low, part.high)
		}
	}
	return c, nil
}

func parseWeekdays(text string) ([]int, error) {
	number := func(name string) int {
		return slices.IndexFunc([]string{"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"},
			func(day string) bool { return name == day || name == day[:3] })
	}
	var days []int
	for item := range strings.SplitSeq(text, ",") {
		from, to, isRange := strings.Cut(strings.ToLower(item), "..")
		if !isRange {
			to = from
		}
		first, last := number(from), number(to)
		if first < 0 || last < first {
			return nil, errScheduleShape
		}
		days = append(days, counting(first, last, 1)...)
	}
	slices.Sort(days)
	return slices.Compact(days), nil
}

// parseCalendarPart returns nil for text that is not valid.
func parseCalendarPart(text string, low, high int) []int {
	if text == "*" {
		return counting(low, high, 1)
	}
	var values []int
	for item := range strings.SplitSeq(text, ",") {
		m := calendarItem.FindStringSubmatch(item)
		if m == nil {
			return nil
		}
		first, _ := strconv.Atoi(m[1])
		last, step := first, 1
		if m[3] != "" {
			step, _ = strconv.Atoi(m[3])
			last = high
		}
		if m[2] != "" {
			last, _ = strconv.Atoi(m[2])
		}
		// A range or step that never repeats is a mistake, such as 0/90 for minutes.
		if first < low || last > high || step == 0 || item != m[1] && first+step > last {
			return nil
		}
		values = append(values, counting(first, last, step)...)
	}
	slices.Sort(values)
	return slices.Compact(values)
}

func counting(first, last, step int) []int {
	var values []int
	for value := first; value <= last; value += step {
		values = append(values, value)
	}
	return values
}

func (c calendar) gaps() (shortest, longest time.Duration) {
	var times, gaps []time.Duration
	for _, hour := range c.hours {
		for _, minute := range c.minutes {
			for _, second := range c.seconds {
				times = append(times, time.Duration(hour*3600+minute*60+second)*time.Second)
			}
		}
	}
	// Dates and weekdays repeat after 28 years, so twice that has every gap.
	var previous time.Time
	for day := time.Date(2001, 1, 1, 0, 0, 0, 0, time.UTC); day.Year() < 2001+2*28; day = day.Add(24 * time.Hour) {
		if slices.Contains(c.weekdays, int(day.Weekday()+6)%7) && slices.Contains(c.months, int(day.Month())) && slices.Contains(c.days, day.Day()) {
			if !previous.IsZero() {
				gaps = append(gaps, day.Add(times[0]).Sub(previous))
			}
			previous = day.Add(times[len(times)-1])
		}
	}
	if len(gaps) == 0 {
		return 0, 0
	}
	for i := 1; i < len(times); i++ {
		gaps = append(gaps, times[i]-times[i-1])
	}
	return slices.Min(gaps), slices.Max(gaps)
}
