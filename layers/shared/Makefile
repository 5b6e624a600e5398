# `sam build` runs this to assemble the layer: the locked dependencies, the code, the handlers,
# the policy and the brands' files.
# POLICY_OVERLAY names a TOML file of settings to lay over the policy, from the project's root.

PROJECT := $(shell cd "$$(dirname "$(strip $(MAKEFILE_LIST))")/../.." && pwd)
TARGET = $(ARTIFACTS_DIR)/python
LAYER_ARCHITECTURE ?= arm64
UV ?= $(shell command -v "$(PROJECT)/.tools/bin/uv" || echo uv)
PYTHON = "$(UV)" run --no-project --python 3.13 python
PYTHON_WITH_ONETIME ?= "$(UV)" run --project "$(PROJECT)" --frozen --quiet python

build-SharedLayer:
	mkdir -p "$(TARGET)"
	cd "$(PROJECT)" && $(PYTHON_WITH_ONETIME) -m onetime_tools.preflight "$${POLICY_OVERLAY:-/dev/null}" "$(TARGET)"
	"$(UV)" export --project "$(PROJECT)" --frozen --quiet --only-group layer --output-file requirements.txt
	"$(UV)" pip install --quiet --requirements requirements.txt --target "$(TARGET)" --only-binary :all: \
		--python-version 3.13 --python-platform $(LAYER_ARCHITECTURE:arm64=aarch64)-manylinux_2_34 --link-mode copy
	$(PYTHON) trim_sdk.py "$(TARGET)/botocore/data"
	cp -R onetime policy.toml "$(PROJECT)/functions/onetime_functions" "$(TARGET)"
	find "$(TARGET)" -name __pycache__ -prune -exec rm -r {} +
	@# SAM dates every file 1980, which would void bytecode that is checked by timestamp.
	$(PYTHON) -m compileall -q -j 0 \
		--invalidation-mode unchecked-hash -s "$(ARTIFACTS_DIR)" -p /opt "$(TARGET)"
