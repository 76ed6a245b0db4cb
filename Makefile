LAB := e2e/lab
SCRIPTS := .ci/run $(wildcard config/*/*.sh src/*/*/*.sh tests/*/*.sh $(LAB)/*.sh)
IMAGE ?= kafkatest:0.1.0
SANDBOX_IMAGE ?= kafkatest-sandbox:0.1.0
KAFKA_VERSIONS ?= 4.4.0

.PHONY: help demo down test lint unit simulate e2e installable scenarios argocd oldest soak canary-soak fuzz accuracy overhead bench compat known-bugs random-schedules generate image sandbox-image dist
# Cargo already uses every core, and there is one lab.
.NOTPARALLEL:

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / {printf "  make %-16s %s\n", $$1, $$2}' Makefile

demo: ## Run a sample on a real Kafka and print its verdict; in the lab if it can run here
	$(LAB)/demo.sh

down: ## Stop the lab and remove its state
	$(LAB)/lab.sh down

test: ## Run lint, unit, e2e and installable, and list what cannot run on this machine
	$(LAB)/test.sh lint unit e2e installable

lint: ## Check the Rust, its dependencies, the scripts, the workflows, the chart, and that generated files are current
	cargo fmt --check
	cargo clippy --locked --all-targets -- -D warnings
	cargo clippy --locked --test e2e -- -D warnings
	$(LAB)/optional.sh cargo-deny --locked check licenses bans
	$(LAB)/optional.sh shellcheck --external-sources --source-path=$(LAB) $(SCRIPTS)
	$(LAB)/optional.sh actionlint $(wildcard .github/workflows/*)
	$(LAB)/optional.sh helm lint --strict --quiet charts/kafkatest
	$(LAB)/optional.sh helm -- config/install/generate.sh check

unit: ## Run the tests that need no lab, root or Java
	cargo test --locked

simulate: ## Check SEEDS (10,000) random runs on the in-memory Kafka against what it did; SEED=number replays one
	KAFKATEST_SEEDS=$(SEEDS) KAFKATEST_SEED=$(SEED) cargo test --locked --lib simulation::seeds::simulate -- --ignored --nocapture
	$(if $(SEED),,KAFKATEST_SEEDS=$(or $(SEEDS),1000) cargo test --locked --lib canary::tests::under_random_faults)

e2e: ## Run the end-to-end tests; ONLY=word picks those whose name holds it
	$(LAB)/e2e.sh $(ONLY)

installable: ## Install the last commit as a package, and run a sample with it
	$(LAB)/installable.sh

scenarios: ## Run every end-to-end test in full, which takes about twice as long; ONLY=word picks those whose name holds it
	KAFKATEST_FULL=1 $(LAB)/e2e.sh $(ONLY)
	$(if $(ONLY),,KAFKATEST_FULL=1 $(LAB)/installable.sh)

argocd: ## Check that a real Argo CD holds back a later sync wave until a test passes
	$(LAB)/argocd.sh

oldest: ## Install the chart and run tests on a lab with the oldest Kubernetes that the operator supports
	@! $(LAB)/lab.sh running || { echo 'a lab is up: run make down first' >&2; exit 2; }
	KAFKATEST_KUBE_VERSION=1.29.4 $(LAB)/e2e.sh operator::validation:: under_the_charts workers::three_workers workers::a_worker_that_dies \
		refuses_a_canary a_canary_is_quiet

soak: ## Run SEEDS (200) tests on each client while brokers are killed; ONLY=native or librdkafka picks one
	KAFKATEST_SEEDS=$(or $(SEEDS),200) $(LAB)/e2e.sh soak::$(ONLY) --ignored --nocapture

canary-soak: ## Check a canary's memory over 30 simulated days, and for MINUTES (60) on real brokers that are killed
	$(LAB)/canary-soak.sh $(or $(MINUTES),60)
	cargo test --locked --lib canary::tests::memory -- --ignored --nocapture

known-bugs: ## Reproduce each published Kafka bug ROUNDS (5) times, AT_ONCE (2) at a time, and run its control; ONLY=word picks some
	$(LAB)/install.sh kafka
	KAFKATEST_ROUNDS=$(ROUNDS) KAFKATEST_AT_ONCE=$(AT_ONCE) KAFKATEST_ONLY=$(ONLY) cargo test --locked --test e2e known_bugs:: -- --ignored --nocapture

random-schedules: ## Run SEEDS (30) random schedules on a sandbox, AT_ONCE (2) at a time, and count their reasons
	$(LAB)/random-schedules.sh $(or $(SEEDS),30) $(or $(AT_ONCE),2)

fuzz: ## Feed the Native client damaged frames for ten minutes
	cargo test --locked --lib fuzzing -- --ignored --nocapture

accuracy: ## Measure how exact rates, latencies and searches are; ONLY=word picks those that start with it
	KAFKATEST_TIMED=1 $(LAB)/e2e.sh accuracy::$(ONLY) --ignored --nocapture

overhead: ## Measure the operator's own time and memory
	KAFKATEST_TIMED=1 $(LAB)/e2e.sh overhead:: --ignored --nocapture

bench: ## Measure both clients beside franz-go and Kafka's own tools; ONLY=words picks cells, such as "100 B"
	$(LAB)/install.sh kafka go
	cargo bench --locked --bench speed -- '$(ONLY)'
	$(if $(ONLY),,KAFKATEST_TIMED=1 $(LAB)/e2e.sh speed:: --ignored --nocapture)

compat: ## Run the main checks on five versions of Kafka and on kfake; ONLY="2.8.2 kfake" picks some
	$(LAB)/compat.sh $(ONLY)

generate: ## Write the CRD, the field reference and the plain manifest
	config/install/generate.sh write

image: ## Build the image with Docker; IMAGE=name:tag names it
	docker build -t $(IMAGE) .

sandbox-image: ## Build the image for sandboxes with Docker; SANDBOX_IMAGE=name:tag names it, KAFKA_VERSIONS="3.9.1 4.4.0" fills it
	docker build --target sandbox --build-arg KAFKA_VERSIONS='$(KAFKA_VERSIONS)' -t $(SANDBOX_IMAGE) .

dist: ## Build a Linux binary that needs no OpenSSL, the image, the chart and their checksums into dist/
	rm -rf dist
	config/release/dist.sh binary
	config/release/dist.sh image
	config/release/dist.sh chart
	config/release/dist.sh checksums
