//go:build lab

package e2e

import (
	"os"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

const s3Access, s3Secret = "labaccess", "a/secret+key"

func (o *operator) s3() *minio.Client {
	client, err := minio.New(os.Getenv("HK_LAB_GATEWAY")+":8333", &minio.Options{Creds: credentials.NewStaticV4(s3Access, s3Secret, ""), Region: "us-east-1"})
	labCheck(o.T, err)
	return client
}

// objects returns the keys in a bucket that have part in them.
func (o *operator) objects(bucket, part string) (keys []string) {
	for object := range o.s3().ListObjectsIter(o.Context(), bucket, minio.ListObjectsOptions{Recursive: true}) {
		if labCheck(o.T, object.Err); strings.Contains(object.Key, part) {
			keys = append(keys, object.Key)
		}
	}
	return keys
}

// startS3 runs SeaweedFS on the lab's gateway, with signatures checked, and
// returns its endpoint. The operator gets its keys as S3_ACCESS and S3_SECRET.
func (o *operator) startS3(bucket string) string {
	address := os.Getenv("HK_LAB_GATEWAY")
	o.write("s3.json", `{"identities": [{"name": "lab", "actions": ["Admin", "Read", "Write", "List"],
		"credentials": [{"accessKey": "`+s3Access+`", "secretKey": "`+s3Secret+`"}]}]}`)
	server := o.command(o.Context(), "weed", "server", "-dir="+o.TempDir(), "-ip="+address, "-ip.bind="+address, "-master.telemetry=false",
		"-master.volumeSizeLimitMB=64", "-volume.max=16", "-s3", "-s3.port=8333", "-s3.port.iceberg=0", "-s3.config=s3.json")
	labCheck(o.T, server.Start())
	o.Cleanup(func() { _ = server.Wait() }) // the test's context has ended it
	o.eventually("the S3 server", func() error { return o.s3().MakeBucket(o.Context(), bucket, minio.MakeBucketOptions{}) })
	o.env = append(o.env, "S3_ACCESS="+s3Access, "S3_SECRET="+s3Secret)
	return "http://" + address + ":8333"
}
