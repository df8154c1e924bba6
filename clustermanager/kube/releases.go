package kube

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hk/hk/provisioner/component"
)

// Release is the latest revision of one of Helm's.
type Release struct {
	Revision int
	// Status is deployed for one that works.
	Status string
	// Digest is empty if hk did not make it.
	Digest string
	// Claims are the volumes that would go with it.
	Claims []string
}

// Releases returns all of them, by NAMESPACE/NAME.
func (c *Client) Releases(ctx context.Context) (map[string]Release, error) {
	revisions, err := c.headers(ctx, "secrets", "owner=helm")
	if err != nil {
		return nil, err
	}
	releases := map[string]Release{}
	for _, item := range revisions {
		key := item.Namespace + "/" + item.Labels["name"]
		if revision, _ := strconv.Atoi(item.Labels["version"]); revision > releases[key].Revision {
			releases[key] = Release{Revision: revision, Status: item.Labels["status"], Digest: item.Labels[component.DigestLabel]}
		}
	}
	namespaces, err := c.headers(ctx, "namespaces", "app.kubernetes.io/managed-by=Helm")
	if err != nil {
		return nil, err
	}
	owners := map[string]string{}
	for _, namespace := range namespaces {
		owners[namespace.Name] = deletedWith(namespace)
	}
	claims, err := c.headers(ctx, "persistentvolumeclaims", "")
	if err != nil {
		return nil, err
	}
	for _, claim := range claims {
		for _, key := range slices.Compact([]string{deletedWith(claim), owners[claim.Namespace]}) {
			if r, known := releases[key]; known {
				r.Claims = append(r.Claims, claim.Namespace+"/"+claim.Name)
				releases[key] = r
			}
		}
	}
	return releases, nil
}

// deletedWith returns the key of the release that an object goes with.
func deletedWith(object metav1.PartialObjectMetadata) string {
	if object.Annotations["helm.sh/resource-policy"] == "keep" {
		return ""
	}
	return object.Annotations["meta.helm.sh/release-namespace"] + "/" + object.Annotations["meta.helm.sh/release-name"]
}

// headers lists only metadata, since each of Helm's Secrets holds a whole chart.
func (c *Client) headers(ctx context.Context, resource, selector string) ([]metav1.PartialObjectMetadata, error) {
	body, err := c.api.CoreV1().RESTClient().Get().Resource(resource).Param("labelSelector", selector).
		SetHeader("Accept", "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1").DoRaw(ctx)
	if err != nil {
		return nil, err
	}
	var list metav1.PartialObjectMetadataList
	err = json.Unmarshal(body, &list)
	return list.Items, err
}
