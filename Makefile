# Always the whole workspace: a part of it would resolve other features, and build the dependencies again.
CARGO_FLAGS = --workspace --locked
BUILT = $(or $(CARGO_TARGET_DIR),target)/$(shell rustc --print host-tuple)
export TAG ?= $(shell sed -n 's/^appVersion: //p' charts/etcd-operator/Chart.yaml)
# Only a publisher knows these: REGISTRY=registry.example/team, REPOSITORY=<the source's URL>,
# MAINTAINER='Name <address>', and from the second release on REPLACES=<the last version>.
export REGISTRY REPOSITORY MAINTAINER REPLACES
export PACKAGE ?= etcd-autopilot
OPM_IMAGE ?= quay.io/operator-framework/opm:v1.61.0
export LAB_TOOLS ?= /var/cache/etcd-lab
export PATH := $(PATH):$(LAB_TOOLS)/conda/bin
IN_LAB = e2e/run $(BUILT)/debug
OPERATORS = --bin etcd-operator --bin etcd-backup-operator --bin etcd-restore-operator
FAST_TESTS = formats goldens parsers pem_properties rules scenarios simulation backup_simulation
E2E_THREADS ?= 3
ALL_SEEDS = 0..1000000,1000000000..1000200000,2000000000..2000000500,3000000000..3000200000,4000000000..4000100000,5000000000..5000100000
ALL_BACKUP_SEEDS = 0..1000000
# The last release, from which e2e-upgrade starts.
RELEASE ?= 467ec4e
RELEASE_BUILD = $(abspath $(BUILT))/released-$(RELEASE)

.PHONY: help build test unit alerts stores e2e e2e-all e2e-adopters e2e-olm e2e-ipv6 e2e-oldest e2e-upgrade mutants chaos bench lint
.PHONY: advisories simulate simulate-clusters simulate-backups generate images bundle dist publish demo lab lab-down

help: ## List the targets
	@sed -n 's/^\([a-z0-9-]*\):.*## /\1\t/p' Makefile | expand -t 19

build: ## Build everything, unoptimised
	@scripts/prerequisites
	cargo build $(CARGO_FLAGS) --all-targets

test: unit alerts stores e2e ## Unit, simulation, alert, store and end-to-end tests

unit: build ## Unit tests, goldens, the quick simulations and the manual's links; needs no root and no lab
	cargo test $(CARGO_FLAGS) --lib $(addprefix --test ,$(FAST_TESTS))
	cargo test $(CARGO_FLAGS) --test manual -- links

alerts: ## The alert rules, with promtool
	e2e/lab/install
	$(LAB_TOOLS)/debian/usr/bin/promtool test rules e2e/monitoring/alerts-test.yaml

stores: build ## The backup format against MinIO, Azurite, a GCS emulator and real etcd, on the loopback address
	e2e/lab/install
	E2E_BINARIES=$(abspath $(BUILT)/debug) no_proxy='*' cargo test $(CARGO_FLAGS) --test stores -- $(ONLY)

e2e: build ## End-to-end tests; ONLY=name picks some
	$(IN_LAB) cargo test $(CARGO_FLAGS) --offline --no-fail-fast --test clusters --test manual --test platform -- \
		--test-threads $(E2E_THREADS) $(if $(E2E_KUBECONFIG),--skip lab_) $(ONLY)

e2e-all: ## Those, and the long ones that do not fit in CI
	$(MAKE) e2e ONLY="--include-ignored $(ONLY)"

e2e-adopters: build ## kube-apiserver, Patroni, cert-manager and a NetworkPolicy firewall, on the lab
	e2e/lab/install adopters
	$(IN_LAB) cargo test $(CARGO_FLAGS) --offline --test adopters -- --test-threads 1 $(ONLY)

e2e-olm: build ## Validate the OLM bundle, and install it with real OLM in every mode, on the lab
	e2e/lab/install olm
	$(IN_LAB) cargo test $(CARGO_FLAGS) --offline --test olm -- --test-threads 1

e2e-ipv6: build ## Create, replace, back up and restore in an IPv6-only lab; removes a running lab
	e2e/lab/lab down
	LAB_IPV6=1 $(MAKE) e2e ONLY="without_its_claim a_restore_in_place"

e2e-oldest: build ## Replace, back up, restore, and refuse bad input and deletions on Kubernetes 1.30; removes a running lab
	e2e/lab/lab down
	LAB_OLDEST=1 $(MAKE) e2e-all ONLY="without_its_claim a_restore_in_place own_static_volume finds_no_node bad_input:: guards::"

e2e-upgrade: ## Upgrade the last release to this code under clusters and backups, on the lab; removes its CRDs
	@scripts/prerequisites
	scripts/build-release $(RELEASE) $(RELEASE_BUILD)
	$(MAKE) build
	E2E_RELEASE=$(RELEASE_BUILD) $(IN_LAB) cargo test $(CARGO_FLAGS) --offline --test upgrade

simulate: simulate-clusters simulate-backups ## Both long simulations: [SEEDS=from..to]

simulate-backups: ## That of backups and restores alone
	@scripts/prerequisites
	SEEDS=$(or $(SEEDS),$(ALL_BACKUP_SEEDS)) cargo test $(CARGO_FLAGS) --release --test backup_simulation -- --nocapture

simulate-clusters: ## That of clusters alone
	@scripts/prerequisites
	SEEDS=$(or $(SEEDS),$(ALL_SEEDS)) cargo test $(CARGO_FLAGS) --release --test simulation -- --nocapture

mutants: build ## Take out each safety rule in turn, and see the simulation fail: [ONLY=clusters|backups]
	scripts/mutants $(ONLY)

chaos: build ## Random faults on the lab: [SEED=n] [FAULTS=200] [MINUTES=60]
	$(IN_LAB) $(BUILT)/debug/chaos

bench: ## The benchmarks, on the lab with a release build: [ONLY=group]
	@scripts/prerequisites
	cargo build $(CARGO_FLAGS) --release $(OPERATORS) --bin bench --bin kubectl-etcd
	e2e/run $(BUILT)/release $(BUILT)/release/bench $(ONLY)

lint: build ## rustfmt, clippy, rustdoc, shellcheck, actionlint, cargo-deny, helm lint, and drift of generated files
	e2e/lab/install
	cargo fmt --all --check
	cargo clippy $(CARGO_FLAGS) --all-targets -- --deny warnings
	RUSTDOCFLAGS='--deny warnings' cargo doc $(CARGO_FLAGS) --no-deps --lib
	shellcheck .ci/run scripts/* e2e/run e2e/lab/*
	actionlint .github/workflows/*
	cargo deny --locked check licenses sources
	helm lint --strict --kube-version 1.34.0 charts/etcd-operator
	scripts/generate $(BUILT)/debug/etcd-operator-generate --check

advisories: ## Check the dependencies against the RustSec database, which this fetches
	e2e/lab/install
	cargo deny --locked check advisories

generate: build ## Write the CRDs, RBAC, kustomize files, API reference and list of reasons
	scripts/generate $(BUILT)/debug/etcd-operator-generate

images: ## Build and push the three images: REGISTRY=... [TAG=...]
	@test -n "$(REGISTRY)" || { echo "name a registry: make images REGISTRY=registry.example/team" >&2; exit 1; }
	@scripts/prerequisites
	cargo build $(CARGO_FLAGS) --release $(OPERATORS)
	scripts/images $(REGISTRY) $(TAG) $(BUILT)/release

bundle: ## Write the OLM bundle and catalog to dist/olm: REGISTRY=... REPOSITORY=... MAINTAINER=...
	@scripts/prerequisites
	cargo build $(CARGO_FLAGS) --bin etcd-operator-generate
	scripts/dist $(BUILT)/debug dist bundle

dist: bundle ## That, the chart package, plain YAML and the plugin
	cargo build $(CARGO_FLAGS) --release --bin kubectl-etcd
	scripts/dist $(BUILT)/release dist chart manifests plugin

publish: ## Push dist's chart and bundle, and join the images <TAG>-<architecture>: [ARCHITECTURES='amd64 arm64']
	$(if $(ARCHITECTURES),$(foreach image,$(addprefix $(REGISTRY)/,$(filter-out --bin,$(OPERATORS))), \
		crane index append -t $(image):$(TAG) $(ARCHITECTURES:%=-m $(image):$(TAG)-%) &&) true)
	helm push $(HELM_FLAGS) dist/etcd-operator-*.tgz oci://$(REGISTRY)/charts
	scripts/bundle-images dist/olm $(REGISTRY)/$(PACKAGE)-catalog:$(TAG) $(OPM_IMAGE)

demo: ## Start the lab, and watch a cluster be created, healed, upgraded, undone and restored
	@scripts/prerequisites
	@e2e/lab/install
	cargo build $(CARGO_FLAGS)
	@KEEP_LAB=1 $(IN_LAB) $(BUILT)/debug/demo

lab: ## Start the lab and leave it up, so that tests reuse it
	e2e/lab/lab is-up || e2e/lab/lab up

lab-down: ## Remove the lab and all in it
	e2e/lab/lab down
