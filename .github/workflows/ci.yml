name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    env:
      # The runner's apt knows only Ubuntu, and the lab's hosts are Debian.
      HK_LAB_DEBIAN_MIRROR: http://deb.debian.org/debian
    steps:
      - uses: actions/checkout@v4
        with: {persist-credentials: false}
      - uses: actions/setup-go@v5
        with: {go-version: 1.26.x}
      - run: .ci/run

  dist:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with: {persist-credentials: false, fetch-depth: 0}
      - uses: actions/setup-go@v5
        with: {go-version: 1.26.x}
      - run: make dist
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          retention-days: 7
          path: |
            dist/hk_*.*
            dist/checksums.txt
