package openstackapi

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"
	"time"
)

// named is what a client chooses about most resources.
type named struct {
	Name        string `json:"name"`
	Description string `json:"description"`
}

func (n named) check() error {
	if len([]rune(n.Name)) > 255 || len([]rune(n.Description)) > 255 {
		return invalid("Invalid input for name or description. Reason: exceeds maximum length of 255.")
	}
	return nil
}

// request is what Neutron and Octavia accept in most orders. Nothing is ever administratively down.
type request struct {
	named
	AdminStateUp *bool  `json:"admin_state_up"`
	ProjectID    string `json:"project_id"`
	TenantID     string `json:"tenant_id"`
}

// order decodes and checks a request.
func (c *call) order(key string, into interface{ check() error }) error {
	if err := c.decode(key, into); err != nil {
		return err
	}
	return into.check()
}

type ref struct {
	ID string `json:"id"`
}

func (r ref) key() string { return r.ID }

// meta is common to Neutron's and Octavia's resources.
type meta struct {
	ref
	named
	ProjectID    string   `json:"project_id"`
	TenantID     string   `json:"tenant_id"`
	AdminStateUp bool     `json:"admin_state_up"`
	Tags         []string `json:"tags"`
	CreatedAt    string   `json:"created_at"`
	UpdatedAt    string   `json:"updated_at"`
}

func (m *meta) common() *meta { return m }

func newMeta(n named) meta {
	return meta{ref{newID()}, n, projectID, projectID, true, []string{}, now(), now()}
}

func now() string { return time.Now().UTC().Format(time.RFC3339) }

func newID() string {
	var b [16]byte
	_, _ = rand.Read(b[:])
	b[6], b[8] = b[6]&0x0f|0x40, b[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}

// nullable is a string that shows as null when it is empty.
type nullable string

func (n nullable) MarshalJSON() ([]byte, error) {
	if n == "" {
		return []byte("null"), nil
	}
	return json.Marshal(string(n))
}

func orEmpty[T any](list []T) []T { return append([]T{}, list...) }

type keyed interface{ key() string }

// table has the resources of a kind, oldest first.
type table[T keyed] []T

func (t table[T]) first(match func(T) bool) (found T, ok bool) {
	if i := slices.IndexFunc(t, match); i >= 0 {
		return t[i], true
	}
	return found, false
}

func (t table[T]) has(match func(T) bool) bool { return slices.ContainsFunc(t, match) }

func (t table[T]) find(kind, id string) (T, error) {
	found, ok := t.first(func(v T) bool { return v.key() == id })
	if !ok {
		return found, fail(404, kind+"NotFound", "%s %s could not be found.", kind, cmp.Or(id, "None"))
	}
	return found, nil
}

func (t table[T]) where(match func(T) bool) table[T] {
	return slices.DeleteFunc(orEmpty(t), func(v T) bool { return !match(v) })
}

func (t *table[T]) drop(match func(T) bool) { *t = slices.DeleteFunc(orEmpty(*t), match) }

func (t *table[T]) remove(id string) { t.drop(func(v T) bool { return v.key() == id }) }
