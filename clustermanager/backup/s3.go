package backup

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/hk/hk/provisioner/component"
)

const (
	s3Scheme = "s3://"
	// partSize is what an upload holds in memory.
	partSize = 16 << 20
)

// IsS3 reports whether a place is written s3://BUCKET/KEY, and not as a path.
func IsS3(place string) bool { return strings.HasPrefix(place, s3Scheme) }

// ParseS3 splits s3://BUCKET/PREFIX/NAME. The name is empty where the text ends
// with the bucket or a slash. As in other S3 tools, nothing is percent-decoded.
func ParseS3(place string) (bucket, prefix, name string, err error) {
	bucket, key, _ := strings.Cut(strings.TrimPrefix(place, s3Scheme), "/")
	if !IsS3(place) || bucket == "" || strings.ContainsAny(bucket, ":@") {
		// It is not repeated, since it may hold credentials.
		return "", "", "", errors.New("a place in S3 is written s3://BUCKET/KEY, without endpoint or credentials")
	}
	slash := strings.LastIndex(key, "/")
	return bucket, key[:max(slash, 0)], key[slash+1:], nil
}

type s3Store struct {
	client *minio.Client
	place  component.S3
}

// NewS3 returns the Store below a bucket's prefix. It makes no request.
func NewS3(place component.S3) (Store, error) {
	endpoint, err := url.Parse(place.Endpoint)
	if err != nil || endpoint.Scheme != "http" && endpoint.Scheme != "https" {
		return nil, errors.New("the S3 endpoint is not an http:// or https:// URL")
	}
	secure := endpoint.Scheme == "https"
	transport, err := minio.DefaultTransport(secure)
	if err != nil {
		return nil, err
	}
	if len(place.CA) > 0 {
		transport.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool()}
		if !transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(place.CA) {
			return nil, errors.New("the S3 CA is not a PEM certificate")
		}
	}
	client, err := minio.New(endpoint.Host, &minio.Options{
		Creds:  credentials.NewStaticV4(place.AccessKey, place.SecretKey, place.SessionToken),
		Secure: secure, Transport: transport, Region: place.Region, BucketLookup: minio.BucketLookupPath, MaxRetries: 4,
	})
	if err != nil {
		return nil, fmt.Errorf("the S3 endpoint: %w", err)
	}
	return s3Store{client, place}, nil
}

func (s s3Store) Path(name string) string { return s3Scheme + s.place.Bucket + "/" + s.place.Key(name) }

// Put keeps the backup in a temporary file first, since Google's storage takes no upload of unknown size.
func (s s3Store) Put(ctx context.Context, name string, content io.Reader) error {
	file, err := os.CreateTemp("", "hk-backup-")
	if err != nil {
		return err
	}
	defer func() { _, _ = file.Close(), os.Remove(file.Name()) }()
	size, err := io.Copy(file, content)
	if err == nil {
		_, err = s.client.PutObject(ctx, s.place.Bucket, s.place.Key(name), io.NewSectionReader(file, 0, size), size, minio.PutObjectOptions{PartSize: partSize, SendContentMd5: true})
	}
	if err != nil {
		return fmt.Errorf("write %s: %w", s.Path(name), err)
	}
	return nil
}

func (s s3Store) Get(ctx context.Context, name string) (io.ReadCloser, error) {
	body, _, _, err := minio.Core{Client: s.client}.GetObject(ctx, s.place.Bucket, s.place.Key(name), minio.GetObjectOptions{})
	if minio.ToErrorResponse(err).Code == minio.NoSuchKey {
		err = fs.ErrNotExist
	}
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", s.Path(name), err)
	}
	return body, nil
}

func (s s3Store) List(ctx context.Context, cluster string) ([]Entry, error) {
	var entries []Entry
	for object := range s.client.ListObjectsIter(ctx, s.place.Bucket, minio.ListObjectsOptions{Prefix: s.place.Key(cluster + "-")}) {
		if object.Err != nil {
			return nil, fmt.Errorf("list %s: %w", s.Path(""), object.Err)
		}
		name := strings.TrimPrefix(object.Key, s.place.Key(""))
		if made, ours := TimeOf(cluster, name); ours {
			entries = append(entries, Entry{name, made, object.Size})
		}
	}
	slices.SortFunc(entries, func(a, b Entry) int { return a.Time.Compare(b.Time) })
	// The listing ends without an error when ctx does.
	return entries, ctx.Err()
}
