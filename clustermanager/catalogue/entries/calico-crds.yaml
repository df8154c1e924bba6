about: The resource definitions that calico needs.
namespace: tigera-operator
chart: {repository: https://docs.tigera.io/calico/charts, name: crd.projectcalico.org.v1, version: v3.32.1}
cni: true
