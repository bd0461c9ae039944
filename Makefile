# Always the whole workspace: a part of it would resolve other features, and build the dependencies again.
CARGO_FLAGS = --workspace --locked
BUILT = $(or $(CARGO_TARGET_DIR),target)/$(shell rustc --print host-tuple)
TAG ?= $(shell sed -n 's/^appVersion: //p' charts/etcd-operator/Chart.yaml)
LAB_TOOLS ?= /var/cache/etcd-lab
export PATH := $(PATH):$(LAB_TOOLS)/conda/bin
IN_LAB = e2e/run $(BUILT)/debug
E2E_THREADS ?= 3

.PHONY: help build test unit e2e simulate mutants chaos bench lint generate images demo lab lab-down

help: ## List the targets
	@sed -n 's/^\([a-z2-]*\):.*## /\1\t/p' Makefile | expand -t 12

build: ## Build everything, unoptimised
	@scripts/prerequisites
	cargo build $(CARGO_FLAGS) --all-targets

test: unit e2e ## Unit, simulation and end-to-end tests

unit: build ## Unit tests and a quick simulation
	cargo test $(CARGO_FLAGS) --lib --test simulation

e2e: build ## End-to-end tests; ONLY=name picks some
	$(IN_LAB) cargo test $(CARGO_FLAGS) --offline --no-fail-fast --test clusters --test platform -- \
		--test-threads $(E2E_THREADS) $(if $(E2E_KUBECONFIG),--skip lab_) $(ONLY)

lint: build ## rustfmt, clippy, shellcheck, helm lint, and drift of generated files
	cargo fmt --all --check
	cargo clippy $(CARGO_FLAGS) --all-targets -- --deny warnings
	shellcheck .ci/run scripts/* e2e/run e2e/lab/*
	helm lint --strict --kube-version 1.34.0 charts/etcd-operator
	scripts/generate $(BUILT)/debug/etcd-operator-generate --check

generate: build ## Write the CRDs, RBAC, kustomize files and API reference
	scripts/generate $(BUILT)/debug/etcd-operator-generate

images: ## Build and push the three images: REGISTRY=... [TAG=...]
	@test -n "$(REGISTRY)" || { echo "name a registry: make images REGISTRY=registry.example/team" >&2; exit 1; }
	@scripts/prerequisites
	cargo build $(CARGO_FLAGS) --release --bin etcd-operator --bin etcd-backup-operator --bin etcd-restore-operator
	scripts/images $(REGISTRY) $(TAG) $(BUILT)/release

demo: ## Start the lab, and watch a cluster be created, healed, upgraded and restored
	@scripts/prerequisites
	@e2e/lab/install
	cargo build $(CARGO_FLAGS)
	@KEEP_LAB=1 $(IN_LAB) $(BUILT)/debug/demo

lab: ## Start the lab and leave it up, so that tests reuse it
	e2e/lab/lab is-up || e2e/lab/lab up

lab-down: ## Remove the lab and all in it
	e2e/lab/lab down
