package openstackapi

import (
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

type link struct {
	Rel  string `json:"rel"`
	Href string `json:"href"`
}

// matches applies equality filters to the attributes that a resource shows.
func matches(resource any, query url.Values) bool {
	var fields map[string]any
	data, _ := json.Marshal(resource)
	_ = json.Unmarshal(data, &fields)
	for name, wanted := range query {
		value, known := fields[name]
		equal := func(w string) bool { return w == fmt.Sprint(value) }
		switch v := value.(type) {
		case bool:
			equal = func(w string) bool { return strings.EqualFold(w, strconv.FormatBool(v)) }
		case []any:
			wanted = []string{strings.Join(wanted, ",")}
			equal = func(w string) bool {
				return !slices.ContainsFunc(strings.Split(w, ","), func(part string) bool { return !holds(v, part) })
			}
		}
		if known && !slices.ContainsFunc(wanted, equal) {
			return false
		}
	}
	return true
}

// holds finds a plain element, or one like "subnet_id=…".
func holds(list []any, wanted string) bool {
	key, value, _ := strings.Cut(wanted, "=")
	return slices.ContainsFunc(list, func(element any) bool {
		object, ok := element.(map[string]any)
		return element == wanted || ok && object[key] == value
	})
}

// page returns the page that was asked for, and the next one's query. Like the
// real services it offers a next page after any full one.
func page[T keyed](c *call, limit int, all []T, match func(T) bool) (table[T], string, error) {
	query := c.URL.Query()
	if query.Has("limit") {
		n, err := strconv.Atoi(query.Get("limit"))
		if err != nil || n < 0 {
			return nil, "", invalid("Limit must be an integer 0 or greater")
		}
		if n > 0 && (limit <= 0 || n < limit) {
			limit = n
		}
	}
	if marker := query.Get("marker"); marker != "" {
		i := slices.IndexFunc(all, func(v T) bool { return v.key() == marker })
		if i < 0 {
			return nil, "", invalid("marker [%s] not found", marker)
		}
		all = all[i+1:]
	}
	found := table[T](all).where(match)
	if limit <= 0 || len(found) < limit {
		return found, "", nil
	}
	query.Set("marker", found[limit-1].key())
	return found[:limit], query.Encode(), nil
}

func filter[T any](c *call) func(T) bool {
	return func(v T) bool { return matches(v, c.URL.Query()) }
}

func (c *call) listing(key string, items any, next string) any {
	out := wrap(key, items)
	if key == "volume_types" {
		key = "volume_type"
	}
	if next != "" {
		out[key+"_links"] = []link{{"next", c.origin + c.URL.Path + "?" + next}}
	}
	return out
}

func list[T keyed](s *Server, key string, t *table[T]) handler {
	return func(c *call) (any, error) {
		found, next, err := page(c, s.faults.pageCap, *t, filter[T](c))
		return c.listing(key, found, next), err
	}
}

// on finds the resource in the path for a handler.
func on[T keyed](t *table[T], kind string, h func(*call, T) (any, error)) handler {
	return func(c *call) (any, error) {
		v, err := t.find(kind, c.id())
		if err != nil {
			return nil, err
		}
		return h(c, v)
	}
}

func show[T keyed](t *table[T], kind, key string) handler {
	return on(t, kind, func(_ *call, v T) (any, error) { return wrap(key, v), nil })
}
