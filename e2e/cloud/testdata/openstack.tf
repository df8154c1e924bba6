# Written by hk cluster plan --target terraform. Change the cluster file, not this one.

terraform {
  required_providers {
    openstack = {
      source  = "terraform-provider-openstack/openstack"
      version = "~> 3.4"
    }
  }
}

resource "openstack_networking_secgroup_v2" "shop" {
  name        = "hk-shop-ec8e0895e4d94d9c35aa"
  description = "hk/cluster=shop hk/id=ec8e0895e4d94d9c35aa"
}

resource "openstack_networking_secgroup_rule_v2" "shop_udp_51820_51820_0_0_0_0_0" {
  security_group_id = openstack_networking_secgroup_v2.shop.id
  direction         = "ingress"
  ethertype         = "IPv4"
  protocol          = "udp"
  port_range_min    = 51820
  port_range_max    = 51820
  remote_ip_prefix  = "0.0.0.0/0"
}

resource "openstack_networking_secgroup_rule_v2" "shop_udp_51820_51820____0" {
  security_group_id = openstack_networking_secgroup_v2.shop.id
  direction         = "ingress"
  ethertype         = "IPv6"
  protocol          = "udp"
  port_range_min    = 51820
  port_range_max    = 51820
  remote_ip_prefix  = "::/0"
}

resource "openstack_networking_secgroup_rule_v2" "shop_tcp_22_22_0_0_0_0_0" {
  security_group_id = openstack_networking_secgroup_v2.shop.id
  direction         = "ingress"
  ethertype         = "IPv4"
  protocol          = "tcp"
  port_range_min    = 22
  port_range_max    = 22
  remote_ip_prefix  = "0.0.0.0/0"
}

resource "openstack_networking_secgroup_rule_v2" "shop_tcp_22_22____0" {
  security_group_id = openstack_networking_secgroup_v2.shop.id
  direction         = "ingress"
  ethertype         = "IPv6"
  protocol          = "tcp"
  port_range_min    = 22
  port_range_max    = 22
  remote_ip_prefix  = "::/0"
}

resource "openstack_networking_secgroup_rule_v2" "shop_tcp_6443_6443_0_0_0_0_0" {
  security_group_id = openstack_networking_secgroup_v2.shop.id
  direction         = "ingress"
  ethertype         = "IPv4"
  protocol          = "tcp"
  port_range_min    = 6443
  port_range_max    = 6443
  remote_ip_prefix  = "0.0.0.0/0"
}

resource "openstack_networking_secgroup_rule_v2" "shop_tcp_6443_6443____0" {
  security_group_id = openstack_networking_secgroup_v2.shop.id
  direction         = "ingress"
  ethertype         = "IPv6"
  protocol          = "tcp"
  port_range_min    = 6443
  port_range_max    = 6443
  remote_ip_prefix  = "::/0"
}

resource "openstack_networking_secgroup_rule_v2" "shop_udp_8000_8100_0_0_0_0_0" {
  security_group_id = openstack_networking_secgroup_v2.shop.id
  direction         = "ingress"
  ethertype         = "IPv4"
  protocol          = "udp"
  port_range_min    = 8000
  port_range_max    = 8100
  remote_ip_prefix  = "0.0.0.0/0"
}

resource "openstack_networking_secgroup_rule_v2" "shop_udp_8000_8100____0" {
  security_group_id = openstack_networking_secgroup_v2.shop.id
  direction         = "ingress"
  ethertype         = "IPv6"
  protocol          = "udp"
  port_range_min    = 8000
  port_range_max    = 8100
  remote_ip_prefix  = "::/0"
}

resource "openstack_networking_secgroup_rule_v2" "shop_tcp_30080_30080_balancer" {
  security_group_id = openstack_networking_secgroup_v2.shop.id
  direction         = "ingress"
  ethertype         = "IPv4"
  protocol          = "tcp"
  port_range_min    = 30080
  port_range_max    = 30080
  remote_ip_prefix  = openstack_networking_subnet_v2.shop.cidr
}

resource "openstack_networking_secgroup_rule_v2" "shop_tcp_30443_30443_balancer" {
  security_group_id = openstack_networking_secgroup_v2.shop.id
  direction         = "ingress"
  ethertype         = "IPv4"
  protocol          = "tcp"
  port_range_min    = 30443
  port_range_max    = 30443
  remote_ip_prefix  = openstack_networking_subnet_v2.shop.cidr
}

resource "openstack_compute_keypair_v2" "shop" {
  name       = "hk-shop-ec8e0895e4d94d9c35aa-key"
  public_key = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIDtqJ7zOtqQtYqOo0CpvDXNlMhV3HeJDpjrASKGLWdop"
}

resource "openstack_compute_servergroup_v2" "shop_master_1" {
  name     = "hk-shop-ec8e0895e4d94d9c35aa-master-1"
  policies = ["soft-anti-affinity"]
}

resource "openstack_compute_servergroup_v2" "shop_worker_1" {
  name     = "hk-shop-ec8e0895e4d94d9c35aa-worker-1"
  policies = ["soft-anti-affinity"]
}

data "openstack_networking_network_v2" "shop_external" {
  external = true
}

resource "openstack_networking_network_v2" "shop" {
  name        = "hk-shop-ec8e0895e4d94d9c35aa"
  description = "hk/cluster=shop hk/id=ec8e0895e4d94d9c35aa"
}

resource "openstack_networking_subnet_v2" "shop" {
  name        = "hk-shop-ec8e0895e4d94d9c35aa"
  description = "hk/cluster=shop hk/id=ec8e0895e4d94d9c35aa"
  network_id  = openstack_networking_network_v2.shop.id
  cidr        = "10.1.0.0/20"
}

resource "openstack_networking_router_v2" "shop" {
  name                = "hk-shop-ec8e0895e4d94d9c35aa"
  description         = "hk/cluster=shop hk/id=ec8e0895e4d94d9c35aa"
  external_network_id = data.openstack_networking_network_v2.shop_external.id
}

resource "openstack_networking_router_interface_v2" "shop" {
  router_id = openstack_networking_router_v2.shop.id
  subnet_id = openstack_networking_subnet_v2.shop.id
}

resource "openstack_lb_loadbalancer_v2" "shop_api" {
  name          = "hk-shop-ec8e0895e4d94d9c35aa-api"
  description   = "hk/cluster=shop hk/id=ec8e0895e4d94d9c35aa"
  vip_subnet_id = openstack_networking_subnet_v2.shop.id
}

resource "openstack_networking_floatingip_v2" "hk-shop-ec8e0895e4d94d9c35aa-api" {
  description = "hk/cluster=shop hk/id=ec8e0895e4d94d9c35aa hk/for=hk-shop-ec8e0895e4d94d9c35aa-api"
  pool        = data.openstack_networking_network_v2.shop_external.name
  port_id     = openstack_lb_loadbalancer_v2.shop_api.vip_port_id
  depends_on  = [openstack_networking_router_interface_v2.shop]
}

resource "openstack_lb_listener_v2" "shop_api_6443" {
  loadbalancer_id     = openstack_lb_loadbalancer_v2.shop_api.id
  protocol            = "TCP"
  protocol_port       = 6443
  timeout_client_data = 3600000
  timeout_member_data = 3600000
}

resource "openstack_lb_pool_v2" "shop_api_6443" {
  name        = "6443-to-6443"
  listener_id = openstack_lb_listener_v2.shop_api_6443.id
  protocol    = "TCP"
  lb_method   = "ROUND_ROBIN"
}

resource "openstack_lb_monitor_v2" "shop_api_6443" {
  pool_id          = openstack_lb_pool_v2.shop_api_6443.id
  type             = "HTTPS"
  url_path         = "/readyz"
  delay            = 3
  timeout          = 2
  max_retries      = 1
  max_retries_down = 1
}

resource "openstack_lb_members_v2" "shop_api_6443" {
  pool_id = openstack_lb_pool_v2.shop_api_6443.id

  member {
    address       = element(openstack_networking_port_v2.shop-master-01.all_fixed_ips, 0)
    protocol_port = 6443
    subnet_id     = openstack_networking_subnet_v2.shop.id
  }
}

resource "openstack_lb_loadbalancer_v2" "shop_ingress" {
  name          = "hk-shop-ec8e0895e4d94d9c35aa-ingress"
  description   = "hk/cluster=shop hk/id=ec8e0895e4d94d9c35aa"
  vip_subnet_id = openstack_networking_subnet_v2.shop.id
}

resource "openstack_networking_floatingip_v2" "hk-shop-ec8e0895e4d94d9c35aa-ingress" {
  description = "hk/cluster=shop hk/id=ec8e0895e4d94d9c35aa hk/for=hk-shop-ec8e0895e4d94d9c35aa-ingress"
  pool        = data.openstack_networking_network_v2.shop_external.name
  port_id     = openstack_lb_loadbalancer_v2.shop_ingress.vip_port_id
  depends_on  = [openstack_networking_router_interface_v2.shop]
}

resource "openstack_lb_listener_v2" "shop_ingress_80" {
  loadbalancer_id     = openstack_lb_loadbalancer_v2.shop_ingress.id
  protocol            = "TCP"
  protocol_port       = 80
  timeout_client_data = 3600000
  timeout_member_data = 3600000
}

resource "openstack_lb_pool_v2" "shop_ingress_80" {
  name        = "80-to-30080"
  listener_id = openstack_lb_listener_v2.shop_ingress_80.id
  protocol    = "TCP"
  lb_method   = "ROUND_ROBIN"
}

resource "openstack_lb_monitor_v2" "shop_ingress_80" {
  pool_id          = openstack_lb_pool_v2.shop_ingress_80.id
  type             = "TCP"
  delay            = 3
  timeout          = 2
  max_retries      = 1
  max_retries_down = 1
}

resource "openstack_lb_members_v2" "shop_ingress_80" {
  pool_id = openstack_lb_pool_v2.shop_ingress_80.id

  member {
    address       = element(openstack_networking_port_v2.shop-worker-01.all_fixed_ips, 0)
    protocol_port = 30080
    subnet_id     = openstack_networking_subnet_v2.shop.id
  }
}

resource "openstack_lb_listener_v2" "shop_ingress_443" {
  loadbalancer_id     = openstack_lb_loadbalancer_v2.shop_ingress.id
  protocol            = "TCP"
  protocol_port       = 443
  timeout_client_data = 3600000
  timeout_member_data = 3600000
}

resource "openstack_lb_pool_v2" "shop_ingress_443" {
  name        = "443-to-30443"
  listener_id = openstack_lb_listener_v2.shop_ingress_443.id
  protocol    = "TCP"
  lb_method   = "ROUND_ROBIN"
}

resource "openstack_lb_monitor_v2" "shop_ingress_443" {
  pool_id          = openstack_lb_pool_v2.shop_ingress_443.id
  type             = "TCP"
  delay            = 3
  timeout          = 2
  max_retries      = 1
  max_retries_down = 1
}

resource "openstack_lb_members_v2" "shop_ingress_443" {
  pool_id = openstack_lb_pool_v2.shop_ingress_443.id

  member {
    address       = element(openstack_networking_port_v2.shop-worker-01.all_fixed_ips, 0)
    protocol_port = 30443
    subnet_id     = openstack_networking_subnet_v2.shop.id
  }
}

resource "openstack_networking_port_v2" "shop-master-01" {
  name               = "shop-master-01"
  description        = "hk/cluster=shop hk/id=ec8e0895e4d94d9c35aa"
  network_id         = openstack_networking_network_v2.shop.id
  security_group_ids = [openstack_networking_secgroup_v2.shop.id]

  fixed_ip {
    subnet_id = openstack_networking_subnet_v2.shop.id
  }
}

resource "openstack_networking_floatingip_v2" "shop-master-01" {
  description = "hk/cluster=shop hk/id=ec8e0895e4d94d9c35aa hk/for=shop-master-01"
  pool        = data.openstack_networking_network_v2.shop_external.name
  port_id     = openstack_networking_port_v2.shop-master-01.id
  depends_on  = [openstack_networking_router_interface_v2.shop]
}

resource "openstack_compute_instance_v2" "shop-master-01" {
  name              = "shop-master-01"
  flavor_name       = "m1.medium"
  image_name        = "debian-13"
  availability_zone = "az1"
  key_pair          = openstack_compute_keypair_v2.shop.name
  user_data         = "#cloud-config\ndisable_root: false\nssh_pwauth: false\nusers: []\n"
  tags              = ["hk:shop"]
  metadata = {
    "hk:arch"  = "amd64"
    "hk:id"    = "ec8e0895e4d94d9c35aa"
    "hk:image" = "debian-13"
    "hk:node"  = "shop-master-01"
    "hk:pool"  = "master"
  }
  depends_on = [openstack_networking_router_interface_v2.shop]

  network {
    port = openstack_networking_port_v2.shop-master-01.id
  }

  scheduler_hints {
    group = openstack_compute_servergroup_v2.shop_master_1.id
  }

  lifecycle {
    ignore_changes = [block_device, image_id, image_name, key_pair, scheduler_hints, user_data]
  }
}

resource "openstack_networking_port_v2" "shop-worker-01" {
  name               = "shop-worker-01"
  description        = "hk/cluster=shop hk/id=ec8e0895e4d94d9c35aa"
  network_id         = openstack_networking_network_v2.shop.id
  security_group_ids = [openstack_networking_secgroup_v2.shop.id]

  fixed_ip {
    subnet_id = openstack_networking_subnet_v2.shop.id
  }
}

resource "openstack_networking_floatingip_v2" "shop-worker-01" {
  description = "hk/cluster=shop hk/id=ec8e0895e4d94d9c35aa hk/for=shop-worker-01"
  pool        = data.openstack_networking_network_v2.shop_external.name
  port_id     = openstack_networking_port_v2.shop-worker-01.id
  depends_on  = [openstack_networking_router_interface_v2.shop]
}

data "openstack_images_image_v2" "shop-worker-01" {
  name = "debian-13"
}

resource "openstack_compute_instance_v2" "shop-worker-01" {
  name              = "shop-worker-01"
  flavor_name       = "b1.medium"
  availability_zone = "az2"
  key_pair          = openstack_compute_keypair_v2.shop.name
  user_data         = "#cloud-config\ndisable_root: false\nssh_pwauth: false\nusers: []\n"
  tags              = ["hk:shop"]
  metadata = {
    "hk:arch"  = "amd64"
    "hk:id"    = "ec8e0895e4d94d9c35aa"
    "hk:image" = "debian-13"
    "hk:node"  = "shop-worker-01"
    "hk:pool"  = "worker"
  }
  depends_on = [openstack_networking_router_interface_v2.shop]

  block_device {
    source_type           = "image"
    uuid                  = data.openstack_images_image_v2.shop-worker-01.id
    destination_type      = "volume"
    volume_size           = 20
    volume_type           = "ssd"
    boot_index            = 0
    delete_on_termination = true
  }

  network {
    port = openstack_networking_port_v2.shop-worker-01.id
  }

  scheduler_hints {
    group = openstack_compute_servergroup_v2.shop_worker_1.id
  }

  lifecycle {
    ignore_changes = [block_device, image_id, image_name, key_pair, scheduler_hints, user_data]
  }
}

output "nodes" {
  description = "Each node's address."
  value = {
    "shop-master-01" = openstack_networking_floatingip_v2.shop-master-01.address
    "shop-worker-01" = openstack_networking_floatingip_v2.shop-worker-01.address
  }
}

output "load_balancers" {
  description = "Each load balancer's address."
  value = {
    api     = openstack_networking_floatingip_v2.hk-shop-ec8e0895e4d94d9c35aa-api.address
    ingress = openstack_networking_floatingip_v2.hk-shop-ec8e0895e4d94d9c35aa-ingress.address
  }
}
