# Unless a target says otherwise, it needs only Python 3.11 or later and make.
# uv goes into .tools, and the environment into .venv.

PYTHON ?= python3
UV := .tools/bin/uv
BIN := .venv/bin
FLOWS := tests/codes tests/links tests/accounts tests/authenticators tests/passkeys tests/redeem tests/test_docs.py
SAM := $(UV) tool run --quiet --python 3.13 --from aws-sam-cli==1.170.0 sam

KOTLIN := $(CURDIR)/node_modules/kotlin-compiler
KOTLINC := bash $(KOTLIN)/bin/kotlinc -Werror -Wextra -language-version 2.2 -api-version 2.2
KTLINT ?= $(wildcard .tools/ktlint/libexec/ktlint/*.jar)
# Debian's libandroid-json-java and libokhttp-java
JARS ?= /usr/share/java/com.android.json.jar:/usr/share/java/okhttp.jar:/usr/share/java/okio.jar
LIBRARIES := $(JARS):$(KOTLIN)/lib/kotlin-stdlib.jar:$(KOTLIN)/lib/kotlinx-coroutines-core-jvm.jar

export AWS_EC2_METADATA_DISABLED := true
export SAM_CLI_TELEMETRY := 0

.PHONY: dev demo test screens clients check load bench timings lint generate kotlin kotlin-classpath format validate build setup

dev: setup ## Serve the API and the playground on 127.0.0.1
	$(BIN)/onetime dev $(ARGS)

demo: setup ## Walk through a verification and exit
	$(BIN)/onetime demo

test: setup ## Run the product's flows. `check` runs the other tests.
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal -m "not slow and not race" $(FLOWS) $(ARGS)

screens: setup ## Run the tests of the pages, the client, the playground and the console (needs Chromium)
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 tests/screens tests/console $(ARGS)

clients: setup dist/player.jar ## Run the clients' tests (needs Chromium, and what `kotlin` needs)
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 tests/clients $(ARGS)

check: setup dist/player.jar ## Run the slow suites, and then every quick test in the mutation check (needs Python 3.13)
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadgroup -m slow $(ARGS)
	$(BIN)/python -m tests.mutation

load: setup ## Run 10,000 journeys on ministack, and audit what they leave (needs Python 3.13)
	LOAD_JOURNEYS=10000 $(BIN)/pytest -s tests/journeys/test_load.py

bench: setup ## Measure cost, cold starts, speed and scale (needs Python 3.13)
	$(BIN)/python -m onetime_tools.contributors.bench $(ARGS)

timings: setup ## Time every operation and bulk job, with 5 ms added to each AWS call
	$(BIN)/python -m tests.timing $(ARGS)

lint: setup node_modules ## Ruff, strict mypy, the import rules, ESLint and tsc (needs Node.js), and ktlint if it is installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	npm run --silent lint
	$(if $(KTLINT),java -jar $(KTLINT) --relative "clients/**/*.kt*" "tests/**/*.kt")

generate: setup ## Regenerate docs/openapi.json, the Python client's API and the clients' sentences
	$(BIN)/python -m onetime_tools.contributors.openapi
	$(BIN)/python -m onetime_tools.contributors.clients

kotlin: dist/onetime-client.jar ## Compile the Kotlin client (needs Java 17, Node.js and JARS)

dist/onetime-client.jar: $(wildcard clients/kotlin/src/main/kotlin/onetime/*.kt) node_modules
	$(KOTLINC) clients/kotlin/src/main -d $@ -classpath $(LIBRARIES) -module-name onetime-client -Xexplicit-api=strict

dist/player.jar: tests/clients/Player.kt dist/onetime-client.jar
	$(KOTLINC) $< -d $@ -classpath $(LIBRARIES):dist/onetime-client.jar -Xfriend-paths=dist/onetime-client.jar

kotlin-classpath: dist/player.jar
	@echo $(LIBRARIES)

format: setup
	$(BIN)/ruff check --fix-only --quiet
	$(BIN)/ruff format

validate: setup ## Lint the templates (needs Python 3.13)
	$(SAM) validate --lint --region us-east-1
	for example in examples/*/template.yaml; do $(SAM) validate --lint --region us-east-1 --template $$example || exit; done

build: setup ## Build the functions and the layer (needs Python 3.13)
	$(SAM) build

setup: .venv/.synced

.venv/.synced: $(UV) pyproject.toml uv.lock
	$(UV) sync --locked --quiet --compile-bytecode --python .tools/bin/python
	@touch $@

node_modules: package.json package-lock.json
	npm ci --silent --no-audit --no-fund
	@touch $@

$(UV):
	$(PYTHON) -m venv .tools
	.tools/bin/pip install --quiet --disable-pip-version-check 'uv>=0.14,<0.15'
