package spec

import "reflect"

// Clone returns a copy that shares no memory with c.
func (c Cluster) Clone() Cluster { return clone(c) }

// clone goes by reflection so that a new key cannot be forgotten.
func clone[T any](value T) T {
	detach(reflect.ValueOf(&value).Elem())
	return value
}

// detach replaces all that v points to by copies.
func detach(v reflect.Value) {
	if v.IsZero() {
		return
	}
	switch v.Kind() {
	case reflect.Struct:
		for i := range v.NumField() {
			detach(v.Field(i))
		}
	case reflect.Pointer:
		v.Set(copyOf(v.Elem()).Addr())
	case reflect.Slice:
		v.Set(reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v))
		for i := range v.Len() {
			detach(v.Index(i))
		}
	case reflect.Map:
		m := reflect.MakeMapWithSize(v.Type(), v.Len())
		for key, value := range v.Seq2() {
			m.SetMapIndex(key, copyOf(value))
		}
		v.Set(m)
	}
}

func copyOf(v reflect.Value) reflect.Value {
	c := reflect.New(v.Type()).Elem()
	c.Set(v)
	detach(c)
	return c
}
