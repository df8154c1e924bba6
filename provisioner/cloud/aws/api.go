package aws

import (
	"cmp"
	"context"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdkconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/ec2rolecreds"
	"github.com/aws/smithy-go/middleware"

	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/provisioner/cloud"
	"github.com/hk/hk/provisioner/cloud/aws/config"
)

// Account is how to reach one. Its Config has the operator's usual region, if there is one.
type Account struct {
	provisioner.Env
	Config aws.Config
}

// AccountOf reads the AWS_ variables and the profile, as the AWS CLI does. It sends no request.
func AccountOf(env provisioner.Env, settings config.Config) (Account, error) {
	loaded, err := sdkconfig.LoadDefaultConfig(context.Background(), sdkconfig.WithRegion(settings.Region))
	if err != nil {
		return Account{}, provisioner.Refusef("read the settings for AWS: %w", err)
	}
	// The SDK's last resort is the role of the instance that it runs on. hk looks for one only where AWS is clearly meant.
	if aws.IsCredentialsProvider(loaded.Credentials, (*ec2rolecreds.Provider)(nil)) && (env.Unnamed || loaded.Region == "" || strings.EqualFold(os.Getenv("AWS_EC2_METADATA_DISABLED"), "true")) {
		err = provisioner.NoCredentials("there are no AWS credentials: set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	}
	return Account{env, loaded}, err
}

// in returns the SDK's settings for a cluster's region, with hk's retries and errors in the place of its own.
func (a Account) in(settings config.Config, cluster provisioner.Cluster) aws.Config {
	c := a.Config.Copy()
	c.Region = cmp.Or(settings.Region, strings.TrimRight(cluster.Location, "abcdefgh"), c.Region, "eu-central-1")
	c.HTTPClient = cloud.API{Name: "AWS", Classify: classifier(c.Region)}.Client(a.Client)
	c.AppID, c.Retryer = "hk-"+a.Version, func() aws.Retryer { return aws.NopRetryer{} }
	c.APIOptions = []func(*middleware.Stack) error{func(stack *middleware.Stack) error {
		return stack.Initialize.Add(middleware.InitializeMiddlewareFunc("hk", unwrap), middleware.Before)
	}}
	return c
}

// unwrap takes off the SDK's words about a reply that it never saw.
func unwrap(ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler) (middleware.InitializeOutput, middleware.Metadata, error) {
	out, metadata, err := next.HandleInitialize(ctx, in)
	if f, is := errors.AsType[*cloud.Failure](err); is {
		err = f
	}
	return out, metadata, err
}

// login has the SDK find credentials, which may take a request.
func login(ctx context.Context, c aws.Config) (aws.Credentials, error) {
	keys, err := c.Credentials.Retrieve(ctx)
	if err != nil && ctx.Err() == nil {
		err = provisioner.Refusef("log in to AWS: %w", err)
	}
	return keys, err
}

// Secret returns what the EBS driver reads.
func Secret(env provisioner.Env, cluster provisioner.Cluster, settings config.Config) (map[string]string, error) {
	a, err := AccountOf(env, settings)
	if err != nil {
		return nil, err
	}
	keys, err := login(context.Background(), a.Config)
	if err == nil && keys.SessionToken != "" {
		err = provisioner.Refusef("these AWS credentials expire, and the cluster needs lasting ones: run hk with the access key of an IAM user")
	}
	return map[string]string{"key_id": keys.AccessKeyID, "access_key": keys.SecretAccessKey, "region": a.in(settings, cluster).Region}, err
}

var (
	notAccepted = regexp.MustCompile(`^(AuthFailure|InvalidClientTokenId|SignatureDoesNotMatch|(Request)?Expired(Token)?|UnrecognizedClient|OptInRequired|Blocked|PendingVerification)`)
	throttled   = regexp.MustCompile(`^(RequestLimitExceeded|Throttling|TooManyRequests|PriorRequestNotComplete)`)
	overLimit   = regexp.MustCompile(`LimitExceeded$|^TooMany|^MaxSpotInstanceCountExceeded`)
	soldOut     = regexp.MustCompile(`^(Insufficient\w*Capacity|Unsupported|SpotMaxPriceTooLow)$`)
	notFound    = regexp.MustCompile(`NotFound$|^NoSuch`)
	busy        = regexp.MustCompile(`^(DependencyViolation|ResourceInUse|IncorrectInstanceState)$`)
)

// classifier reads the four forms that the services give an error.
func classifier(region string) func(cloud.Failure, []byte) cloud.Failure {
	return func(f cloud.Failure, body []byte) cloud.Failure {
		type problem struct {
			Code    string `json:"__type"`
			Message string
		}
		var reply struct {
			EC2   problem `xml:"Errors>Error"`
			Query problem `xml:"Error"`
			// Batch is Route 53's, for a change that it turns down.
			Batch []string `xml:"Messages>Message"`
		}
		var modern problem
		_, _ = xml.Unmarshal(body, &reply), json.Unmarshal(body, &modern)
		if p := cmp.Or(reply.EC2, reply.Query, modern); p.Code != "" {
			f.Code = p.Code[strings.LastIndex(p.Code, "#")+1:]
			// What follows is a page of text that only STS can decode.
			f.Message, _, _ = strings.Cut(p.Message, " Encoded authorization failure")
			f.Message = fmt.Sprintf("%s (%s)", strings.TrimSuffix(f.Message, "."), f.Code)
		} else if len(reply.Batch) > 0 {
			f.Message = strings.Join(reply.Batch, "; ")
		}
		switch {
		case notAccepted.MatchString(f.Code):
			return f.Advise(provisioner.ErrRefused, "AWS does not accept the credentials", "check them, and that the account has the region "+region)
		case f.Code == "UnauthorizedOperation", strings.HasPrefix(f.Code, "AccessDenied"):
			return f.Advise(provisioner.ErrRefused, "the credentials are not allowed to do this", "give them the policy that hk's manual lists")
		case throttled.MatchString(f.Code):
			f.Class = provisioner.ErrRateLimited
		case overLimit.MatchString(f.Code):
			return f.Advise(provisioner.ErrQuota, "your AWS quota is used up", "ask for more under Service Quotas, or delete something")
		case soldOut.MatchString(f.Code):
			f.Class = provisioner.ErrSoldOut
		case notFound.MatchString(f.Code):
			f.Class = cloud.ErrNotFound
		case busy.MatchString(f.Code):
			f.Class = cloud.ErrBusy
		case f.Code == "InvalidTarget": // EC2's list may still show an instance as running that has gone
			f.Class = cloud.ErrTransient
		}
		return f
	}
}

// paginator is the SDK's, whose pages are of type P.
type paginator[P, O any] interface {
	HasMorePages() bool
	NextPage(context.Context, ...func(O)) (P, error)
}

// all reads every page.
func all[P, O, T any](ctx context.Context, pages paginator[P, O], items func(P) []T) (found []T, err error) {
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		found = append(found, items(page)...)
	}
	return found, nil
}

// failure keeps only the error of a request.
func failure[T any](_ T, err error) error { return err }

// unlessDone passes over the answer to a change that a lagging list has had hk make twice.
func unlessDone(err error) error {
	switch cloud.FailureOf(err).Code {
	case "Gateway.NotAttached", "Resource.AlreadyAssociated", "RouteAlreadyExists", "InvalidPermission.Duplicate":
		return nil
	}
	return err
}

func forbidden(err error) bool { return cloud.FailureOf(err).Status == http.StatusForbidden }
