# The suites that do not fit in CI, each night.
name: Nightly
on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
permissions:
  contents: read

jobs:
  suite:
    strategy:
      fail-fast: false
      matrix:
        target:
          - e2e-all
          - e2e-upgrade
          - e2e-adopters
          - e2e-olm
          - e2e-ipv6
          - e2e-oldest
          - chaos
          - simulate-clusters
          - simulate-backups
          - mutants
          - advisories
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    # The lab needs Debian and root, and containerd a disk that is no overlay.
    container:
      image: rust:1.95-bookworm
      options: --privileged --volume /var/tmp
    steps:
      - uses: actions/checkout@v4
        # The upgrade test builds the last release from git.
        with: {fetch-depth: 0}
      - uses: mamba-org/setup-micromamba@v2
        with: {micromamba-binary-path: /usr/local/bin/micromamba, init-shell: none}
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE" && make ${{ matrix.target }}
