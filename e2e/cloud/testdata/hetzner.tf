# Written by hk cluster plan --target terraform. Change the cluster file, not this one.

terraform {
  required_providers {
    hcloud = {
      source  = "hetznercloud/hcloud"
      version = "~> 1.56"
    }
  }
}

resource "hcloud_firewall" "shop" {
  name = "hk-shop-ec8e0895"
  labels = {
    "hk/cluster" = "shop"
    "hk/id"      = "ec8e0895e4d94d9c35aa"
  }

  rule {
    description = "WireGuard"
    direction   = "in"
    protocol    = "udp"
    port        = "51820"
    source_ips  = ["0.0.0.0/0", "::/0"]
  }

  rule {
    description = "SSH"
    direction   = "in"
    protocol    = "tcp"
    port        = "22"
    source_ips  = ["0.0.0.0/0", "::/0"]
  }

  rule {
    description = "Kubernetes API"
    direction   = "in"
    protocol    = "tcp"
    port        = "6443"
    source_ips  = ["0.0.0.0/0", "::/0"]
  }

  rule {
    description = "games"
    direction   = "in"
    protocol    = "udp"
    port        = "8000-8100"
    source_ips  = ["0.0.0.0/0", "::/0"]
  }
}

resource "hcloud_placement_group" "shop_master_1" {
  name = "hk-shop-ec8e0895-master-1"
  labels = {
    "hk/cluster" = "shop"
    "hk/id"      = "ec8e0895e4d94d9c35aa"
    "hk/pool"    = "master"
  }
  type = "spread"
}

resource "hcloud_placement_group" "shop_worker_1" {
  name = "hk-shop-ec8e0895-worker-1"
  labels = {
    "hk/cluster" = "shop"
    "hk/id"      = "ec8e0895e4d94d9c35aa"
    "hk/pool"    = "worker"
  }
  type = "spread"
}

resource "hcloud_ssh_key" "shop" {
  name = "hk-shop-ec8e0895"
  labels = {
    "hk/cluster" = "shop"
    "hk/id"      = "ec8e0895e4d94d9c35aa"
  }
  public_key = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIDtqJ7zOtqQtYqOo0CpvDXNlMhV3HeJDpjrASKGLWdop"
}

data "hcloud_location" "shop" {
  name = "fsn1"
}

resource "hcloud_network" "shop" {
  name = "hk-shop-ec8e0895"
  labels = {
    "hk/cluster" = "shop"
    "hk/id"      = "ec8e0895e4d94d9c35aa"
  }
  ip_range = "10.0.0.0/16"
}

resource "hcloud_network_subnet" "shop" {
  network_id   = hcloud_network.shop.id
  type         = "cloud"
  network_zone = data.hcloud_location.shop.network_zone
  ip_range     = "10.0.0.0/16"
}

resource "hcloud_load_balancer" "shop_api" {
  name = "hk-shop-ec8e0895-api"
  labels = {
    "hk/balancer" = "api"
    "hk/cluster"  = "shop"
    "hk/id"       = "ec8e0895e4d94d9c35aa"
  }
  load_balancer_type = "lb11"
  location           = "fsn1"
}

resource "hcloud_load_balancer_network" "shop_api" {
  load_balancer_id = hcloud_load_balancer.shop_api.id
  network_id       = hcloud_network.shop.id
  depends_on       = [hcloud_network_subnet.shop]
}

resource "hcloud_load_balancer_target" "shop_api" {
  load_balancer_id = hcloud_load_balancer.shop_api.id
  type             = "label_selector"
  label_selector   = "hk/id=ec8e0895e4d94d9c35aa,hk/pool in (master)"
  use_private_ip   = true
  depends_on       = [hcloud_load_balancer_network.shop_api]
}

resource "hcloud_load_balancer_service" "shop_api_6443" {
  load_balancer_id = hcloud_load_balancer.shop_api.id
  protocol         = "tcp"
  listen_port      = 6443
  destination_port = 6443
  proxyprotocol    = false

  health_check {
    protocol = "http"
    port     = 6443
    interval = 3
    timeout  = 2
    retries  = 1

    http {
      path         = "/readyz"
      tls          = true
      status_codes = ["200"]
    }
  }
}

resource "hcloud_load_balancer" "shop_ingress" {
  name = "hk-shop-ec8e0895-ingress"
  labels = {
    "hk/balancer" = "ingress"
    "hk/cluster"  = "shop"
    "hk/id"       = "ec8e0895e4d94d9c35aa"
  }
  load_balancer_type = "lb11"
  location           = "fsn1"
}

resource "hcloud_load_balancer_network" "shop_ingress" {
  load_balancer_id = hcloud_load_balancer.shop_ingress.id
  network_id       = hcloud_network.shop.id
  depends_on       = [hcloud_network_subnet.shop]
}

resource "hcloud_load_balancer_target" "shop_ingress" {
  load_balancer_id = hcloud_load_balancer.shop_ingress.id
  type             = "label_selector"
  label_selector   = "hk/id=ec8e0895e4d94d9c35aa,hk/pool in (worker)"
  use_private_ip   = true
  depends_on       = [hcloud_load_balancer_network.shop_ingress]
}

resource "hcloud_load_balancer_service" "shop_ingress_80" {
  load_balancer_id = hcloud_load_balancer.shop_ingress.id
  protocol         = "tcp"
  listen_port      = 80
  destination_port = 30080
  proxyprotocol    = false

  health_check {
    protocol = "tcp"
    port     = 30080
    interval = 3
    timeout  = 2
    retries  = 1
  }
}

resource "hcloud_load_balancer_service" "shop_ingress_443" {
  load_balancer_id = hcloud_load_balancer.shop_ingress.id
  protocol         = "tcp"
  listen_port      = 443
  destination_port = 30443
  proxyprotocol    = false

  health_check {
    protocol = "tcp"
    port     = 30443
    interval = 3
    timeout  = 2
    retries  = 1
  }
}

resource "hcloud_server" "shop-master-01" {
  name               = "shop-master-01"
  server_type        = "cx23"
  image              = "debian-13"
  location           = "fsn1"
  ssh_keys           = [hcloud_ssh_key.shop.id]
  firewall_ids       = [hcloud_firewall.shop.id]
  placement_group_id = hcloud_placement_group.shop_master_1.id
  labels = {
    "hk/cluster" = "shop"
    "hk/id"      = "ec8e0895e4d94d9c35aa"
    "hk/node"    = "shop-master-01"
    "hk/pool"    = "master"
  }
  depends_on = [hcloud_network_subnet.shop]

  network {
    network_id = hcloud_network.shop.id
    alias_ips  = []
  }

  lifecycle {
    ignore_changes = [ssh_keys, image]
  }
}

resource "hcloud_server" "shop-worker-01" {
  name               = "shop-worker-01"
  server_type        = "cx33"
  image              = "debian-13"
  location           = "fsn1"
  ssh_keys           = [hcloud_ssh_key.shop.id]
  firewall_ids       = [hcloud_firewall.shop.id]
  placement_group_id = hcloud_placement_group.shop_worker_1.id
  labels = {
    "hk/cluster" = "shop"
    "hk/id"      = "ec8e0895e4d94d9c35aa"
    "hk/node"    = "shop-worker-01"
    "hk/pool"    = "worker"
  }
  depends_on = [hcloud_network_subnet.shop]

  network {
    network_id = hcloud_network.shop.id
    alias_ips  = []
  }

  lifecycle {
    ignore_changes = [ssh_keys, image]
  }
}

resource "hcloud_server" "shop-worker-02" {
  name               = "shop-worker-02"
  server_type        = "cx33"
  image              = "debian-13"
  location           = "nbg1"
  ssh_keys           = [hcloud_ssh_key.shop.id]
  firewall_ids       = [hcloud_firewall.shop.id]
  placement_group_id = hcloud_placement_group.shop_worker_1.id
  labels = {
    "hk/cluster" = "shop"
    "hk/id"      = "ec8e0895e4d94d9c35aa"
    "hk/node"    = "shop-worker-02"
    "hk/pool"    = "worker"
  }
  depends_on = [hcloud_network_subnet.shop]

  network {
    network_id = hcloud_network.shop.id
    alias_ips  = []
  }

  lifecycle {
    ignore_changes = [ssh_keys, image]
  }
}

output "nodes" {
  description = "Each node's address."
  value = {
    "shop-master-01" = hcloud_server.shop-master-01.ipv4_address
    "shop-worker-01" = hcloud_server.shop-worker-01.ipv4_address
    "shop-worker-02" = hcloud_server.shop-worker-02.ipv4_address
  }
}

output "load_balancers" {
  description = "Each load balancer's address."
  value = {
    api     = hcloud_load_balancer.shop_api.ipv4
    ingress = hcloud_load_balancer.shop_ingress.ipv4
  }
}
