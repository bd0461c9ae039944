# Tests every change. A tag v<the chart's version> also publishes; docs/releasing.md lists the settings for that.
name: CI
on:
  pull_request:
  push:
    branches: [main]
    tags: ["v*"]
permissions:
  contents: read
env:
  REGISTRY: ${{ vars.REGISTRY }}
  MAINTAINER: ${{ vars.MAINTAINER }}
  REPLACES: ${{ vars.REPLACES }}
  REPOSITORY: ${{ github.server_url }}/${{ github.repository }}
defaults:
  run:
    shell: bash -el -o pipefail {0}

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 75
    # The lab needs Debian and root, and containerd a disk that is no overlay.
    container:
      image: rust:1.95-bookworm
      options: --privileged --volume /var/tmp
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with: {micromamba-binary-path: /usr/local/bin/micromamba, init-shell: none}
      - run: .ci/run
        shell: bash

  build:
    if: github.ref_type == 'tag'
    needs: test
    strategy:
      matrix:
        include:
          - {architecture: amd64, runner: ubuntu-24.04}
          - {architecture: arm64, runner: ubuntu-24.04-arm}
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - name: The tag is the chart's version
        run: |
          grep -qx "version: ${GITHUB_REF_NAME#v}" charts/etcd-operator/Chart.yaml
      - uses: mamba-org/setup-micromamba@v2
        with: {environment-name: tools, create-args: crane kubernetes-helm}
      - run: sudo apt-get update && sudo apt-get install -y protobuf-compiler && rustup default 1.95
      - run: crane auth login "${REGISTRY%%/*}" --username "$USERNAME" --password-stdin <<<"$PASSWORD"
        env: {USERNAME: "${{ secrets.REGISTRY_USERNAME }}", PASSWORD: "${{ secrets.REGISTRY_PASSWORD }}"}
      - run: make images TAG="${GITHUB_REF_NAME#v}-${{ matrix.architecture }}"
      - run: make dist
      - uses: actions/upload-artifact@v4
        with: {name: "dist-${{ matrix.architecture }}", path: dist}

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with: {name: dist-amd64, path: dist}
      - uses: actions/download-artifact@v4
        with: {name: dist-arm64, path: arm64}
      - uses: mamba-org/setup-micromamba@v2
        with: {environment-name: tools, create-args: crane kubernetes-helm jq}
      - run: |
          crane auth login "${REGISTRY%%/*}" --username "$USERNAME" --password-stdin <<<"$PASSWORD"
          helm registry login "${REGISTRY%%/*}" --username "$USERNAME" --password-stdin <<<"$PASSWORD"
        env: {USERNAME: "${{ secrets.REGISTRY_USERNAME }}", PASSWORD: "${{ secrets.REGISTRY_PASSWORD }}"}
      - run: make publish ARCHITECTURES="amd64 arm64"
      - run: |
          tar -C dist -czf dist/olm.tar.gz olm
          gh release create "$GITHUB_REF_NAME" --generate-notes dist/*.{tgz,yaml,tar.gz} arm64/kubectl-etcd-*
        env: {GH_TOKEN: "${{ github.token }}"}
