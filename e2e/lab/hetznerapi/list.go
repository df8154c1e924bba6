package hetznerapi

import (
	"slices"
	"strconv"
	"strings"
)

const (
	defaultPage = 25
	maxPage     = 50
)

type pagination struct {
	Page         int  `json:"page"`
	PerPage      int  `json:"per_page"`
	PreviousPage *int `json:"previous_page"`
	NextPage     *int `json:"next_page"`
	LastPage     int  `json:"last_page"`
	TotalEntries int  `json:"total_entries"`
}

// list answers with one page of the rows that the query's name and
// label_selector match, in the order that its sort asks for.
func list[T resource, V any](s *Server, c *call, key string, rows []T, view func(T) V) (reply, error) {
	query := c.request.URL.Query()
	selected, err := parseSelector(query.Get("label_selector"))
	if err != nil {
		return reply{}, err
	}
	rows = slices.DeleteFunc(rows, func(row T) bool {
		return !c.wants("name", row.base().name) || !selected.matches(row.base().labels)
	})
	for _, order := range slices.Backward(query["sort"]) {
		field, direction, _ := strings.Cut(order, ":")
		sign, known := map[string]int{"": 1, "asc": 1, "desc": -1}[direction]
		if !known || !slices.Contains([]string{"id", "name", "created"}, field) {
			return reply{}, invalid("sort", "cannot sort by %q", order)
		}
		slices.SortStableFunc(rows, func(a, b T) int {
			if field == "name" {
				return sign * strings.Compare(a.base().name, b.base().name)
			}
			return sign * int(a.base().id-b.base().id) // ids rise with time
		})
	}
	return page(s, c, key, rows, view)
}

// page answers with the page of rows that the query asks for.
func page[T, V any](s *Server, c *call, key string, rows []T, view func(T) V) (reply, error) {
	number, err := c.positive("page", 1)
	if err != nil {
		return reply{}, err
	}
	size, err := c.positive("per_page", defaultPage)
	if err != nil {
		return reply{}, err
	}
	size = min(size, maxPage)
	if s.faults.pageCap > 0 {
		size = min(size, s.faults.pageCap)
	}
	p := pagination{Page: number, PerPage: size, LastPage: max(1, (len(rows)+size-1)/size), TotalEntries: len(rows)}
	if number > 1 {
		p.PreviousPage = new(number - 1)
	}
	if number < p.LastPage {
		p.NextPage = new(number + 1)
	}
	views := []V{}
	if number <= p.LastPage {
		for _, row := range rows[(number-1)*size : min(number*size, len(rows))] {
			views = append(views, view(row))
		}
	}
	// The list's key differs from route to route.
	return ok(map[string]any{key: views, "meta": map[string]pagination{"pagination": p}})
}

func itself[T any](v T) T { return v }

// wants reports whether the query's filter, if it has that one, allows value.
func (c *call) wants(filter, value string) bool {
	allowed := c.request.URL.Query()[filter]
	return len(allowed) == 0 || slices.Contains(allowed, value)
}

func (c *call) positive(name string, fallback int) (int, error) {
	text := c.request.URL.Query().Get(name)
	if text == "" {
		return fallback, nil
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 {
		return 0, invalid(name, "must be a positive number")
	}
	return n, nil
}
