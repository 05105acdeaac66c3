VERSION := 0.1.0
ifdef CROSS_COMPILE
CC := $(CROSS_COMPILE)gcc
AR := $(CROSS_COMPILE)ar
endif
ARCH := $(if $(CROSS_COMPILE),$(firstword $(subst -, ,$(notdir $(CROSS_COMPILE)))),$(shell uname -m))
PREFIX ?= /usr/local
BUILD ?= build$(if $(CROSS_COMPILE),/$(ARCH))
CFLAGS ?= -O2 -g

# Debian packages: to build, then to test, lint and measure.
PACKAGES := build-essential libelf-dev libdw-dev libzstd-dev zlib1g-dev libiberty-dev libbsd-dev \
	libjansson-dev libcapstone-dev libtracefs-dev libtraceevent-dev libipt-dev libncurses-dev \
	clang clang-format clang-tidy libclang-rt-dev libcmocka-dev duktape-dev nlohmann-json3-dev \
	python3 python3-pytest python3-pytest-xdist flake8 mypy shellcheck uftrace linux-perf time \
	libc6-dbg rustc valgrind tmux graphviz sqlite3 golang-go chromium qemu-system-x86 busybox-static cpio \
	qemu-user g++-aarch64-linux-gnu $(if $(shell command -v npm),,npm)

WARNINGS := -Wall -Wextra -Wshadow -Wmissing-prototypes -Wformat=2 -Wno-format-nonliteral
PROJECT_FLAGS := -std=gnu11 -D_GNU_SOURCE -DFTR_VERSION='"$(VERSION)"' -I. -Iarch/$(ARCH) $(WARNINGS)
# Merging neighbouring fields into vector moves stalls the encoder's and decoder's loops.
TUNING := -fno-tree-slp-vectorize
LIBRARIES := -ldw -lelf -lzstd -lz -liberty -ljansson -ltracefs -ltraceevent \
	-lncursesw -lm -pthread

# The runtime runs inside hooks: no vector registers, no hidden calls into libc, no lazy binding,
# and none of the user's own instrumentation.
RUNTIME_FLAGS := -O2 -g -fPIC -fvisibility=hidden -ftls-model=initial-exec -mgeneral-regs-only \
	-ffreestanding -fno-stack-protector -U_FORTIFY_SOURCE \
	-fasynchronous-unwind-tables -Wno-missing-prototypes $(filter -Werror,$(CFLAGS))
RUNTIME_LINK := -shared -nostartfiles -Wl,-z,now,-z,relro,-z,initfirst,-z,nodelete,-z,defs

RUNTIME_SOURCES := $(wildcard libmcount/*.c arch/$(ARCH)/*.c arch/$(ARCH)/*.S)
TOOL_SOURCES := $(filter-out cmd/main.c,$(sort $(shell find utils cmd -name '*.c'))) \
	$(wildcard arch/$(ARCH)/tool/*.c)
include arch/$(ARCH)/arch.mk
RUNTIME_OBJECTS := $(RUNTIME_SOURCES:%=$(BUILD)/runtime/%.o)
TOOL_OBJECTS := $(TOOL_SOURCES:%=$(BUILD)/objects/%.o)

.DEFAULT_GOAL := all
.PHONY: all setup demo install clean
.DELETE_ON_ERROR:
.SECONDARY:

# Other goals named with `setup` need its packages, so they are made afterwards, on every core.
ifneq ($(and $(filter setup,$(MAKECMDGOALS)),$(filter-out setup,$(MAKECMDGOALS))),)
LATER_GOALS := $(filter-out setup,$(MAKECMDGOALS))
.PHONY: $(LATER_GOALS)
$(LATER_GOALS): setup
	@$(MAKE) --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$$(nproc)) $@
else

all: $(BUILD)/ftr $(BUILD)/libmcount.so

include $(wildcard cmd/*/*.mk cmd/*/*/*.mk tests/*/*.mk tests/*/*/*.mk) tests/tests.mk

$(BUILD)/ftr: $(BUILD)/objects/cmd/main.c.o $(BUILD)/libftr.a
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LIBRARIES) -o $@

$(BUILD)/libftr.a: $(TOOL_OBJECTS)
	$(RM) $@
	$(AR) rcs $@ $^

$(BUILD)/libmcount.so: $(RUNTIME_OBJECTS)
	$(CC) $(RUNTIME_LINK) $^ -o $@

$(BUILD)/objects/%.o: % Makefile | $(FETCHED_LIBRARIES)
	@mkdir -p $(@D)
	$(CC) $(PROJECT_FLAGS) $(CPPFLAGS) $(CFLAGS) $(TUNING) -MMD -MP -c $< -o $@

$(BUILD)/runtime/%.o: % Makefile
	@mkdir -p $(@D)
	$(CC) $(PROJECT_FLAGS) $(RUNTIME_FLAGS) -MMD -MP -c $< -o $@

demo: all $(REAL)/duktape-pg
	$(BUILD)/ftr record -d $(BUILD)/demo.data $(REAL)/duktape-pg 10
	$(BUILD)/ftr report --no-pager -s self -n 15 $(BUILD)/demo.data

install: all
	install -D -m 755 $(BUILD)/ftr "$(DESTDIR)$(PREFIX)/bin/ftr"
	install -D -m 644 libmcount/ftr.h "$(DESTDIR)$(PREFIX)/include/ftr.h"
	install -D -m 644 $(BUILD)/libmcount.so "$(DESTDIR)$(PREFIX)/lib/ftr/libmcount.so"

clean:
	$(RM) -r $(BUILD)

-include $(shell find $(BUILD)/objects $(BUILD)/runtime -name '*.d' 2>/dev/null)
endif

setup:
	@if [ "$$(dpkg-query -W -f='$${db:Status-Status}\n' $(PACKAGES) 2>/dev/null | grep -cx installed)" \
		-ne $(words $(PACKAGES)) ]; then \
		sudo=$$([ "$$(id -u)" = 0 ] || echo sudo); set -x; $$sudo apt-get update && \
		$$sudo env DEBIAN_FRONTEND=noninteractive \
			apt-get install -y --no-install-recommends $(PACKAGES); fi
