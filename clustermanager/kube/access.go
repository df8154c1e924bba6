package kube

import (
	"bytes"
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
)

// adminLabel marks the bindings that MakeAdmin made.
const adminLabel = "hk/admin"

// MakeAdmin gives one user every right, by a binding of their own. A
// certificate cannot be revoked, and that binding can be deleted.
func (c *Client) MakeAdmin(ctx context.Context, user string) error {
	_, err := c.api.RbacV1().ClusterRoleBindings().Create(ctx, &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: user, Labels: map[string]string{adminLabel: "true"}},
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: "cluster-admin"},
		Subjects:   []rbacv1.Subject{{APIGroup: rbacv1.GroupName, Kind: rbacv1.UserKind, Name: user}},
	}, metav1.CreateOptions{})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("make %s an administrator: %w", user, err)
	}
	return nil
}

// Admins returns the users of MakeAdmin.
func (c *Client) Admins(ctx context.Context) ([]string, error) {
	list, err := c.api.RbacV1().ClusterRoleBindings().List(ctx, metav1.ListOptions{LabelSelector: adminLabel})
	if err != nil {
		return nil, err
	}
	var users []string
	for _, binding := range list.Items {
		users = append(users, binding.Name)
	}
	return users, nil
}

// Dismiss undoes MakeAdmin.
func (c *Client) Dismiss(ctx context.Context, user string) error {
	return ignoreNotFound(c.api.RbacV1().ClusterRoleBindings().Delete(ctx, user, metav1.DeleteOptions{}))
}

// PublishCA puts the trusted CAs in cluster-info, where kubeadm join takes them from.
func (c *Client) PublishCA(ctx context.Context, bundle []byte) error {
	maps := c.api.CoreV1().ConfigMaps(metav1.NamespacePublic)
	info, err := maps.Get(ctx, "cluster-info", metav1.GetOptions{})
	if err != nil {
		return ignoreNotFound(err)
	}
	config, err := clientcmd.Load([]byte(info.Data["kubeconfig"]))
	if err != nil {
		return fmt.Errorf("read cluster-info: %w", err)
	}
	for _, cluster := range config.Clusters {
		if bytes.Equal(cluster.CertificateAuthorityData, bundle) {
			continue
		}
		cluster.CertificateAuthorityData = bundle
		text, err := clientcmd.Write(*config)
		if err == nil {
			info.Data["kubeconfig"] = string(text)
			_, err = maps.Update(ctx, info, metav1.UpdateOptions{})
		}
		return err
	}
	return nil
}

// RewriteSecrets has the API server store every Secret again, under the key that it uses now.
func (c *Client) RewriteSecrets(ctx context.Context) error {
	return c.updateSecrets(ctx, "", func(*corev1.Secret) bool { return true })
}

// ReissueTokens has the controller manager sign each long-lived service account token
// again, unless its header is that of the current key.
func (c *Client) ReissueTokens(ctx context.Context, current func(header string) bool) error {
	return c.updateSecrets(ctx, "type="+string(corev1.SecretTypeServiceAccountToken), func(s *corev1.Secret) bool {
		header, _, _ := bytes.Cut(s.Data[corev1.ServiceAccountTokenKey], []byte("."))
		delete(s.Data, corev1.ServiceAccountTokenKey)
		return !current(string(header))
	})
}

func (c *Client) updateSecrets(ctx context.Context, fields string, change func(*corev1.Secret) bool) error {
	for options := (metav1.ListOptions{FieldSelector: fields, Limit: 100}); ; {
		page, err := c.api.CoreV1().Secrets("").List(ctx, options)
		if err != nil {
			return err
		}
		for _, secret := range page.Items {
			if !change(&secret) {
				continue
			}
			// One that somebody else has just written needs no help.
			_, err := c.api.CoreV1().Secrets(secret.Namespace).Update(ctx, &secret, metav1.UpdateOptions{})
			if ignoreNotFound(err) != nil && !apierrors.IsConflict(err) {
				return fmt.Errorf("the Secret %s/%s: %w", secret.Namespace, secret.Name, err)
			}
		}
		if options.Continue = page.Continue; page.Continue == "" {
			return nil
		}
	}
}
