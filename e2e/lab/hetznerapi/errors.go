package hetznerapi

import (
	"errors"
	"fmt"
	"net/http"
)

type apiError struct {
	Code    string        `json:"code"`
	Message string        `json:"message"`
	Details *errorDetails `json:"details"`
}

type errorDetails struct {
	Fields []errorField `json:"fields"`
}

type errorField struct {
	Name     string   `json:"name"`
	Messages []string `json:"messages,omitempty"`
}

func (e *apiError) Error() string { return e.Message }

func fail(code, format string, args ...any) error {
	return &apiError{Code: code, Message: fmt.Sprintf(format, args...)}
}

func notFound(kind string) error { return fail("not_found", "%s not found", kind) }

func invalid(field, format string, args ...any) error {
	return &apiError{
		Code:    "invalid_input",
		Message: fmt.Sprintf("invalid input in field '%s'", field),
		Details: &errorDetails{[]errorField{{field, []string{fmt.Sprintf(format, args...)}}}},
	}
}

func notUnique(field string) error {
	return &apiError{"uniqueness_error", field + " is already used", &errorDetails{[]errorField{{Name: field}}}}
}

func overLimit(limit string) error {
	return &apiError{"resource_limit_exceeded", limit + " reached", &errorDetails{[]errorField{{Name: limit}}}}
}

// asAPIError makes a backend's failure the API's own.
func asAPIError(err error, code string) *apiError {
	if known, is := errors.AsType[*apiError](err); is {
		return known
	}
	return &apiError{Code: code, Message: err.Error()}
}

func errorReply(err error) reply {
	e := asAPIError(err, "server_error")
	return reply{statusOf(e.Code), map[string]*apiError{"error": e}}
}

func statusOf(code string) int {
	switch code {
	case "json_error":
		return http.StatusBadRequest
	case "unauthorized":
		return http.StatusUnauthorized
	case "forbidden", "resource_limit_exceeded":
		return http.StatusForbidden
	case "not_found", "firewall_resource_not_found":
		return http.StatusNotFound
	case "uniqueness_error", "conflict":
		return http.StatusConflict
	case "deprecated_api_endpoint":
		return http.StatusGone
	case "resource_unavailable":
		return http.StatusPreconditionFailed
	case "locked", "protected", "resource_locked":
		return http.StatusLocked
	case "rate_limit_exceeded":
		return http.StatusTooManyRequests
	case "server_error", "service_error":
		return http.StatusInternalServerError
	case "bad_gateway":
		return http.StatusBadGateway
	case "maintenance", "unavailable":
		return http.StatusServiceUnavailable
	case "timeout":
		return http.StatusGatewayTimeout
	}
	return http.StatusUnprocessableEntity
}
