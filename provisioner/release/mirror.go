package release

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

// CopyTo saves the file and its checksum file under folder, as HOST/PATH, which
// is what a file mirror serves. It fetches from upstream, or from another mirror.
func (f File) CopyTo(ctx context.Context, from, folder string) error {
	sums, err := f.FetchSums(ctx, from)
	if err != nil {
		return err
	}
	sum, err := f.Sum(sums)
	if err != nil {
		return err
	}
	body, err := Open(ctx, Mirrored(from, f.URL))
	if err != nil {
		return err
	}
	defer func() { _ = body.Close() }()
	if err := save(folder, f.URL, body, sum); err != nil {
		return err
	}
	return save(folder, f.SumURL, bytes.NewReader(sums), "")
}

// save puts a file in place only when it is whole and, if there is a sum, right.
func save(folder, upstream string, content io.Reader, sum string) error {
	target := filepath.Join(folder, filepath.FromSlash(strings.TrimPrefix(upstream, "https://")))
	if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
		return err
	}
	part, err := os.OpenFile(target+".part", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o644)
	if err != nil {
		return err
	}
	defer func() { _, _ = part.Close(), os.Remove(part.Name()) }()
	hash := sha256.New()
	if _, err := io.Copy(io.MultiWriter(part, hash), content); err != nil {
		return fmt.Errorf("copy %s: %w", upstream, err)
	}
	if got := hex.EncodeToString(hash.Sum(nil)); sum != "" && got != sum {
		return fmt.Errorf("wrong checksum for %s: got %s, want %s", upstream, got, sum)
	}
	if err := part.Close(); err != nil {
		return err
	}
	return os.Rename(part.Name(), target)
}

// CopyImage pushes an image, for all its architectures, to where containerd
// looks for it on the mirror at the URL to. It pulls from upstream, or from
// another mirror. Credentials are those of docker login.
func CopyImage(ctx context.Context, image, from, to string) error {
	source, err := onMirror(image, from)
	if err != nil {
		return err
	}
	target, err := onMirror(image, to)
	if err != nil {
		return err
	}
	options := []remote.Option{remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain)}
	descriptor, err := remote.Get(source, options...)
	if err == nil {
		err = remote.Push(target, descriptor, options...)
	}
	if err != nil {
		return fmt.Errorf("copy %s: %w", image, err)
	}
	return nil
}

// WriteImage writes an image for one architecture, as an archive that ctr
// imports. It pulls from upstream or from the mirror, like CopyImage.
func WriteImage(ctx context.Context, w io.Writer, image, mirror, arch string) error {
	source, sourceErr := onMirror(image, mirror)
	tag, tagErr := name.NewTag(image)
	if err := cmp.Or(sourceErr, tagErr); err != nil {
		return err
	}
	pulled, err := remote.Image(source, remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain),
		remote.WithPlatform(v1.Platform{OS: "linux", Architecture: arch}))
	if err != nil {
		return err
	}
	return tarball.Write(tag, pulled, w)
}

// FullName spells an image as containerd stores it, with its registry and its tag.
func FullName(image string) (string, error) {
	parsed, err := name.ParseReference(image)
	if err != nil {
		return "", err
	}
	return strings.Replace(parsed.Name(), name.DefaultRegistry+"/", "docker.io/", 1), nil
}

func onMirror(image, mirror string) (name.Reference, error) {
	upstream, err := name.ParseReference(image)
	if err != nil || mirror == "" {
		return upstream, err
	}
	u, err := url.Parse(mirror)
	if err != nil || u.Host == "" {
		return nil, fmt.Errorf("the mirror %q is not a URL such as https://registry.example.com", mirror)
	}
	var options []name.Option
	if u.Scheme == "http" {
		options = append(options, name.Insecure)
	}
	separator := ":"
	if _, byDigest := upstream.(name.Digest); byDigest {
		separator = "@"
	}
	prefix := strings.TrimPrefix(u.Path+"/", "/v2/")
	return name.ParseReference(path.Join(u.Host, prefix, upstream.Context().RepositoryStr())+separator+upstream.Identifier(), options...)
}
