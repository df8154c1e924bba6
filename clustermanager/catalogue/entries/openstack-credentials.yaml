about: The application credential that hk is run with, as cloud.conf in the Secret openstack-credentials.
namespace: kube-system
cloud: openstack
manifest: |
  apiVersion: v1
  kind: Secret
  metadata: {name: openstack-credentials}
  data: {cloud.conf: "{{ base64 .Token }}"}
