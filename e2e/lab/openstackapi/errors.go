package openstackapi

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
)

type apiError struct {
	status int
	// kind is Neutron's name for the error.
	kind, message string
}

func (e *apiError) Error() string { return e.message }

func fail(status int, kind, format string, args ...any) error {
	return &apiError{status, kind, fmt.Sprintf(format, args...)}
}

func invalid(format string, args ...any) error { return fail(400, "HTTPBadRequest", format, args...) }

func conflict(kind, format string, args ...any) error { return fail(409, kind, format, args...) }

func unauthenticated() error {
	return fail(401, "", "The request you have made requires authentication.")
}

// writeError answers in the form of the service that was asked.
func writeError(w http.ResponseWriter, r *http.Request, err error) {
	e := &apiError{500, "HTTPInternalServerError", err.Error()}
	errors.As(err, &e)
	type detail struct {
		Code    int     `json:"code,omitempty"`
		Title   string  `json:"title,omitempty"`
		Type    string  `json:"type,omitempty"`
		Message string  `json:"message"`
		Detail  *string `json:"detail,omitempty"`
	}
	var body any
	switch service := strings.Split(r.URL.Path+"/", "/")[1]; {
	case e.status == 401 || service == "identity" || service == "image":
		body = wrap("error", detail{Code: e.status, Title: http.StatusText(e.status), Message: e.message})
	case service == "network":
		body = wrap("NeutronError", detail{Type: e.kind, Message: e.message, Detail: new("")})
	case service == "load-balancer":
		blame := "Client"
		if e.status >= 500 {
			blame = "Server"
		}
		body = map[string]*string{"faultcode": &blame, "faultstring": &e.message, "debuginfo": nil}
	default:
		names := map[int]string{400: "badRequest", 403: "forbidden", 404: "itemNotFound", 409: "conflictingRequest", 413: "overLimit", 429: "overLimit", 503: "serviceUnavailable"}
		body = wrap(cmp.Or(names[e.status], "computeFault"), detail{Code: e.status, Message: e.message})
	}
	out, _ := json.Marshal(body)
	write(w, e.status, out)
}

func wrap[T any](key string, v T) map[string]T { return map[string]T{key: v} }

// decode reads the body's only member, and refuses attributes that it does not know.
func (c *call) decode(key string, into any) error {
	var envelope map[string]json.RawMessage
	if err := strictly(c.body, &envelope); err != nil {
		return err
	}
	if len(envelope) != 1 || envelope[key] == nil {
		return invalid("Unable to find '%s' alone in request body", key)
	}
	return strictly(envelope[key], into)
}

func strictly(data []byte, into any) error {
	d := json.NewDecoder(bytes.NewReader(data))
	d.DisallowUnknownFields()
	if err := d.Decode(into); err != nil {
		return invalid("Invalid input: %v", err)
	}
	return nil
}
