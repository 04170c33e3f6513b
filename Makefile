# The front door to CMake. On Debian and Ubuntu each target first installs the packages that it lacks.

BUILD ?= build
VENV ?= .venv
PREFIX ?= /usr/local
CMAKE_FLAGS ?=

# Python's packages are installed uncompiled, so what is imported must be compiled only once.
unexport PYTHONDONTWRITEBYTECODE

need = scripts/install-packages.sh
configure = cmake -S . -G Ninja --log-level=WARNING --no-warn-unused-cli $(CMAKE_FLAGS)
ctest = ctest --output-on-failure --no-tests=error --parallel $$(nproc) --test-dir
python = $(VENV)/bin/python
pytest = RANKLE_BUILD=$(abspath $(BUILD)) PYTHONPATH=$(abspath $(BUILD))/python KERAS_BACKEND=torch \
	$(python) -m pytest -o pythonpath= $(PYTEST_FLAGS)
c_files = $(shell find bench cli examples include src tests -name '*.[ch]')

.PHONY: command library demo test install deb wheel docs bench lint tidy clean configured
.PHONY: test-sanitize test-neon test-slurm test-docs test-packages

command: configured
	cmake --build $(BUILD) --target rankle_cli

configured:
	@$(need) build
	$(configure) -B $(BUILD)

demo: command
	mkdir -p demo
	$(BUILD)/rankle simulate masked -o demo/device.h5
	$(BUILD)/rankle evaluate demo/device.h5 -o demo/results

test: configured $(VENV)/.test
	cmake --build $(BUILD)
	$(ctest) $(BUILD)
	$(pytest)

library: configured
	cmake --build $(BUILD) --target rankle_cli rankle_shared

install: library
	cmake --install $(BUILD) --prefix $(PREFIX)

deb: library
	@$(need) deb
	cpack --config $(BUILD)/CPackConfig.cmake -B $(BUILD)/deb
	mkdir -p dist && mv $(BUILD)/deb/*.deb dist/

# auditwheel copies in the libraries that rankle is linked with, so the wheel needs no system package.
wheel: $(VENV)/.wheel
	@$(need) build
	rm -rf $(BUILD)-wheel
	CMAKE_ARGS='$(CMAKE_FLAGS)' $(python) -m pip wheel --quiet --no-deps --wheel-dir $(BUILD)-wheel .
	PATH="$(abspath $(VENV))/bin:$$PATH" auditwheel repair --wheel-dir dist $(BUILD)-wheel/*.whl

docs: command
	$(BUILD)/rankle manual markdown > docs/commands.md

# Times rankle beside PyTorch, Keras, JAX and SCALib, which take 7 GB.
bench: library $(VENV)/.bench
	@$(need) bench
	PYTHONPATH=$(abspath $(BUILD))/python $(python) bench/speed.py --build $(BUILD) $(BENCH_FLAGS)

lint: $(VENV)/.lint
	@$(need) lint
	@clang-format --dry-run --Werror $(c_files)
	$(python) -m ruff format --check --quiet
	$(python) -m ruff check --quiet
	$(python) -m mypy
	$(python) scripts/check_includes.py
	shellcheck .ci/run contrib/slurm/* $$(git ls-files '*.sh')

tidy: configured
	@$(need) lint
	python3 scripts/tidy.py $(BUILD)

# The sanitizers make GCC warn falsely, and do not see into NVRTC.
test-sanitize:
	@$(need) build
	$(configure) -B $(BUILD)-san -DRANKLE_SANITIZE=ON -DRANKLE_WERROR=OFF
	cmake --build $(BUILD)-san --target c_tests
	$(ctest) $(BUILD)-san --exclude-regex nvrtc

test-neon:
	@$(need) build cross
	scripts/fetch-arm64-cmocka.sh $(BUILD)-neon/cmocka
	$(configure) -B $(BUILD)-neon --toolchain cmake/aarch64.cmake -DRANKLE_CORE_ONLY=ON \
		-DCMAKE_FIND_ROOT_PATH=$(abspath $(BUILD)-neon/cmocka)
	cmake --build $(BUILD)-neon --target c_tests
	$(ctest) $(BUILD)-neon -R '_neon$$'

test-slurm: command
	@$(need) slurm
	tests/slurm/with-slurm.sh tests/slurm/array.sh $(BUILD)/rankle

test-docs: library $(VENV)/.test $(VENV)/.torch
	$(pytest) tests/docs

test-packages: deb wheel $(VENV)/.test
	$(pytest) tests/packages

$(python):
	@$(need) python
	python3 -m venv $(VENV)

.PRECIOUS: $(VENV)/.%
$(VENV)/.%: scripts/requirements/%.txt | $(python)
	$(python) -m pip install --quiet --no-compile --requirement $<
	touch $@

clean:
	rm -rf $(BUILD) $(BUILD)-* $(VENV) demo dist
