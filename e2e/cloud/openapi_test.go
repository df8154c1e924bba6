package cloud

import (
	"bytes"
	"flag"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/getkin/kin-openapi/routers/gorillamux"
)

var openAPI = flag.String("openapi", "", "the path of Hetzner's OpenAPI document, which all of hk's requests and their replies must then fit")

var documentedRoutes = sync.OnceValues(func() (routers.Router, error) {
	document, err := openapi3.NewLoader().LoadFromFile(*openAPI)
	if err != nil {
		return nil, err
	}
	document.Servers = openapi3.Servers{{URL: "/v1"}}
	for _, path := range document.Paths.Map() {
		path.Servers = nil
	}
	catchUp(document)
	return gorillamux.NewRouter(document)
})

// catchUp gives an older document the two changes that hcloud-go's changelog has for 2026: since July
// a server names no datacenter, and since October the deletion of a load balancer returns an action.
// It also lets ssh_keys hold ids, as its description says and its type does not.
func catchUp(document *openapi3.T) {
	if server := document.Components.Schemas["server"]; server != nil {
		server.Value.Required = slices.DeleteFunc(server.Value.Required, func(name string) bool { return name == "datacenter" })
	}
	if order := document.Components.Schemas["create_server_request"]; order != nil {
		order.Value.Properties["ssh_keys"].Value.Items = openapi3.NewOneOfSchema(openapi3.NewStringSchema(), openapi3.NewIntegerSchema()).NewRef()
	}
	if replies := document.Paths.Find("/load_balancers/{id}").Delete.Responses; replies.Status(http.StatusCreated) == nil {
		replies.Set("201", document.Paths.Find("/load_balancers/{id}/actions/change_type").Post.Responses.Status(http.StatusCreated))
	}
}

// validated fails the test for each exchange between hk and the API that the document does not allow.
func validated(t *testing.T, api http.Handler) http.Handler {
	if *openAPI == "" {
		return api
	}
	routes, err := documentedRoutes()
	if err != nil {
		t.Fatal(err)
	}
	options := &openapi3filter.Options{AuthenticationFunc: openapi3filter.NoopAuthenticationFunc, SkipSettingDefaults: true, IncludeResponseStatus: true, MultiError: true}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasPrefix(r.UserAgent(), "hk") {
			api.ServeHTTP(w, r)
			return
		}
		route, parameters, err := routes.FindRoute(r)
		if err != nil {
			t.Errorf("OpenAPI: %s %s: %v", r.Method, r.URL.Path, err)
			return
		}
		request := &openapi3filter.RequestValidationInput{Request: r, PathParams: parameters, Route: route, Options: options}
		if err := openapi3filter.ValidateRequest(r.Context(), request); err != nil {
			t.Errorf("OpenAPI: %s %s: %v", r.Method, route.Path, err)
		}
		for name := range r.URL.Query() {
			if route.Operation.Parameters.GetByInAndName(openapi3.ParameterInQuery, name) == nil {
				t.Errorf("OpenAPI: %s %s has no parameter %s", r.Method, route.Path, name)
			}
		}
		reply := httptest.NewRecorder()
		api.ServeHTTP(reply, r)
		// An error is the same for every route, and a document need not repeat it at each.
		if reply.Code < http.StatusBadRequest || route.Operation.Responses.Status(reply.Code) != nil {
			if err := openapi3filter.ValidateResponse(r.Context(), &openapi3filter.ResponseValidationInput{
				RequestValidationInput: request, Status: reply.Code, Header: reply.Header(), Body: io.NopCloser(bytes.NewReader(reply.Body.Bytes())), Options: options,
			}); err != nil {
				t.Errorf("OpenAPI: the reply to %s %s: %v", r.Method, route.Path, err)
			}
		}
		maps.Copy(w.Header(), reply.Header())
		w.WriteHeader(reply.Code)
		_, _ = w.Write(reply.Body.Bytes())
	})
}
