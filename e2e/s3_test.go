//go:build lab

package e2e

import (
	"os"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

// startS3 runs SeaweedFS on the lab's gateway, with signatures checked, and
// returns its endpoint. The operator gets its keys as S3_ACCESS and S3_SECRET.
func (o *operator) startS3(bucket string) string {
	const access, secret = "labaccess", "a/secret+key"
	address := os.Getenv("HK_LAB_GATEWAY")
	o.write("s3.json", `{"identities": [{"name": "lab", "actions": ["Admin", "Read", "Write", "List"],
		"credentials": [{"accessKey": "`+access+`", "secretKey": "`+secret+`"}]}]}`)
	server := o.command(o.Context(), "weed", "server", "-dir="+o.TempDir(), "-ip="+address, "-ip.bind="+address, "-master.telemetry=false",
		"-master.volumeSizeLimitMB=64", "-volume.max=16", "-s3", "-s3.port=8333", "-s3.port.iceberg=0", "-s3.config=s3.json")
	labCheck(o.T, server.Start())
	o.Cleanup(func() { _ = server.Wait() }) // the test's context has ended it
	client, err := minio.New(address+":8333", &minio.Options{Creds: credentials.NewStaticV4(access, secret, ""), Region: "us-east-1"})
	labCheck(o.T, err)
	o.eventually("the S3 server", func() error { return client.MakeBucket(o.Context(), bucket, minio.MakeBucketOptions{}) })
	o.env = append(o.env, "S3_ACCESS="+access, "S3_SECRET="+secret)
	return "http://" + address + ":8333"
}
