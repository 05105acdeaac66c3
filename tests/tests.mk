# Tests, linters, fuzzers and the benchmark.
.PHONY: test test-unit test-programs test-sanitized test-reading lint bench fuzz
.PHONY: compile-everything strict-gcc strict-clang

# Debian's, which is the one that has the packages.
PYTHON := /usr/bin/python3
# One more than there are cores, as many tests spend part of their time waiting.
WORKERS := $(shell echo $$(($$(nproc) + 1)))
PYTEST := FTR_BUILD=$(abspath $(BUILD)) PYTHONDONTWRITEBYTECODE=1 \
	$(PYTHON) -m pytest -q -rfEs -n $(WORKERS) -p no:cacheprovider

UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*_test.c))
TEST_TOOLS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/tools/*.c))
FUZZERS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/fuzz/*_fuzzer.c))
TEST_SUPPORT := $(patsubst %,$(BUILD)/objects/%.o,$(wildcard tests/support/*.c))

$(BUILD)/tests/%: $(BUILD)/objects/tests/%.c.o $(TEST_SUPPORT) $(BUILD)/libftr.a
	@mkdir -p $(@D)
	$(BRIEFLY)$(CC) $(CFLAGS) $(LDFLAGS) $(if $(findstring _fuzzer,$@),-fsanitize=fuzzer) $^ \
		$(LIBRARIES) -lcmocka -o $@

test-programs: all $(UNIT_TESTS) $(TEST_TOOLS) $(TESTED_PROGRAMS)

test-unit: $(UNIT_TESTS)
	@set -e; for test in $^; do $$test; done

test: test-programs test-unit
	$(PYTEST) tests/e2e

test-reading: $(BUILD)/ftr $(TEST_TOOLS) test-unit
	$(PYTEST) tests/e2e/test_read_*.py

compile-everything: all $(UNIT_TESTS) $(TEST_TOOLS) $(FUZZERS:$(BUILD)/%=$(BUILD)/objects/%.c.o)

# One build serves the sanitizers and shows clang's warnings.
SANITIZERS := -O1 -gline-tables-only -fsanitize=address,undefined -fno-sanitize-recover=all \
	-fno-omit-frame-pointer
SANITIZED := BUILD=build/sanitized CC=clang CFLAGS='$(SANITIZERS) -Werror'

strict-clang:
	@$(MAKE) -s $(SANITIZED) compile-everything

test-sanitized: strict-clang
	@$(MAKE) $(SANITIZED) test-reading

# `make -j3 fuzz` runs them side by side. What each has learnt, and found, stays in build/fuzz.
FUZZ_SECONDS ?= 600
fuzz:
	$(MAKE) BUILD=build/fuzz CC=clang CFLAGS='$(SANITIZERS) -fsanitize=fuzzer-no-link' \
		$(patsubst %_fuzzer,run-fuzzer-%,$(notdir $(FUZZERS)))

run-fuzzer-%: $(BUILD)/tests/fuzz/%_fuzzer $(BUILD)/tests/tools/make_seeds
	@mkdir -p $(BUILD)/corpus/$*
	$(BUILD)/tests/tools/make_seeds $* $(BUILD)/corpus/$*
	$< -max_total_time=$(FUZZ_SECONDS) -timeout=10 -malloc_limit_mb=256 -verbosity=0 \
		-print_final_stats=1 -artifact_prefix=$(BUILD)/$*- $(BUILD)/corpus/$*

bench: all $(MEASURED_PROGRAMS)
	PYTHONDONTWRITEBYTECODE=1 $(PYTHON) tests/bench/bench.py $(BENCH_PARTS)

SOURCES = $(shell find arch cmd doc libmcount utils tests -name '*.c' -o -name '*.cpp')
HEADERS = $(shell find arch cmd libmcount utils tests -name '*.h')
SHELL_SCRIPTS = $(shell grep -rlE '^.!/.*[/ ](ba)?sh$$' .ci arch cmd libmcount utils tests) \
	$(wildcard cmd/*/*.bash)
PYTHON_SCRIPTS := tests/lint/check-layers tests/lint/check-links $(wildcard doc/*.py)
TIDY_FLAGS := -D_GNU_SOURCE -I. -Itests/programs/cases -I$(DUKTAPE) -Iarch/$(ARCH) -Wall -Wextra \
	$(addprefix -isystem ,$(wildcard /usr/include/python3*))

# The analyzer's own bound on the paths of one function makes it nine times slower.
ANALYZER_FLAGS := -Xclang -analyzer-config -Xclang max-nodes=20000

# A stamp for each file, so that make shares the work out.
build/tidy/%: % $(HEADERS) .clang-tidy
	@mkdir -p $(@D)
	@clang-tidy --quiet $< -- $(ANALYZER_FLAGS) $(if $(filter doc/% tests/programs/% tests/bench/%,$<), \
		$(TIDY_FLAGS) $(if $(filter %.cpp,$<),-std=c++20), \
		$(PROJECT_FLAGS) $(if $(filter $(RUNTIME_SOURCES) $(wildcard arch/common/*.c),$<),$(RUNTIME_FLAGS))) \
		>$@.log 2>&1 || { cat $@.log; exit 1; }
	@touch $@

# CI makes the ordinary build with -Werror, which saves making another.
ifeq ($(and $(filter -Werror,$(CFLAGS)),$(filter cc gcc,$(CC))),)
STRICT_GCC := build/strict-gcc
strict-gcc:
	@$(MAKE) -s BUILD=$(STRICT_GCC) CC=gcc CFLAGS='-O2 -Werror' compile-everything
else
STRICT_GCC := $(BUILD)
strict-gcc: compile-everything
endif

lint: strict-gcc strict-clang $(addprefix build/tidy/,$(SOURCES))
	@clang-format --dry-run --Werror $(SOURCES) $(HEADERS)
	tests/lint/check-layers
	tests/lint/check-links
	tests/lint/check-runtime $(STRICT_GCC)/libmcount.so build/sanitized/libmcount.so
	tests/lint/check-versions $(STRICT_GCC)/ftr $(STRICT_GCC)/libmcount.so
	shellcheck $(SHELL_SCRIPTS)
	/usr/bin/rustfmt --check --edition 2021 $(shell find doc tests/programs -name '*.rs')
	$(PYTHON) -m flake8 tests $(PYTHON_SCRIPTS)
	$(PYTHON) -m mypy --strict --scripts-are-modules --cache-dir build/mypy tests/bench $(PYTHON_SCRIPTS)
	! grep -rnE --include='*.py' '^\s*(from|import)\s+test_' tests
