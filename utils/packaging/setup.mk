# `make setup GOAL...` installs the Debian packages that the goals need, and then makes the goals.
# By itself, `make setup` installs what the build and the demo need.
.PHONY: setup

BUILD_PACKAGES := build-essential pkgconf libelf-dev libdw-dev libzstd-dev zlib1g-dev libiberty-dev \
	liblzma-dev libdeflate-dev libbsd-dev libjansson-dev libcapstone-dev libtracefs-dev libtraceevent-dev \
	libncurses-dev libsqlite3-dev libdebuginfod-dev $(if $(filter x86_64,$(ARCH)),libipt-dev) \
	duktape-dev
PYTEST_PACKAGES := python3 python3-pytest python3-pytest-xdist libcmocka-dev
CLANG_PACKAGES := clang libclang-rt-dev
# Debian's npm conflicts with other builds of Node.js.
NPM_PACKAGES := $(if $(shell command -v npm),,npm)
# These have other names in Debian 12 than in later releases.
RENAMED_PACKAGES := $(if $(filter 12.%,$(file </etc/debian_version)), \
	bolt-16 libtcmalloc-minimal4 libmimalloc2.0, \
	binutils-gold llvm-bolt libtcmalloc-minimal4t64 libmimalloc3)

PACKAGES_dist := git
PACKAGES_test := $(PYTEST_PACKAGES) $(CLANG_PACKAGES) nlohmann-json3-dev uftrace linux-perf \
	libc6-dbg rustc valgrind tmux zsh bash-completion man-db groff-base libc++-dev libc++abi-dev \
	libunwind8 libluajit-5.1-dev libgc-dev libseccomp-dev musl-tools mold lld dwz \
	gfortran llvm xz-utils strace redis-server nginx libjemalloc-dev $(RENAMED_PACKAGES) \
	systemtap-sdt-dev \
	$(if $(filter x86_64,$(ARCH)),libc6-i386)
PACKAGES_test-unwinders := $(PYTEST_PACKAGES) $(CLANG_PACKAGES) libc++-dev libc++abi-dev libunwind8 \
	libluajit-5.1-dev
PACKAGES_test-differential := $(PYTEST_PACKAGES) $(CLANG_PACKAGES) libc++-dev libc++abi-dev \
	$(if $(shell command -v node),,nodejs) chezscheme default-jdk-headless emacs-nox erlang-base \
	gawk gdb git golang-go guile-3.0 jq lua5.4 luajit mold mono-mcs mono-runtime ocaml openssl perl \
	php-cli pypy3 redis-tools ruby rustc sbcl shellcheck sqlite3 swi-prolog-core tcc tcl w3m xz-utils
PACKAGES_test-python := $(PYTEST_PACKAGES) python3-dev python3-venv python3-gevent
PACKAGES_test-sanitized := $(PYTEST_PACKAGES) $(CLANG_PACKAGES) tmux
PACKAGES_test-install := $(PYTEST_PACKAGES) git man-db
PACKAGES_test-guest := $(PYTEST_PACKAGES) qemu-system-x86 busybox-static cpio
PACKAGES_fixtures := $(PACKAGES_test-guest)
PACKAGES_test-viewers := $(PYTEST_PACKAGES) $(NPM_PACKAGES) chromium-headless-shell firefox-esr \
	golang-go graphviz sqlite3 valgrind time
PACKAGES_test-aarch64 := $(PYTEST_PACKAGES) $(CLANG_PACKAGES) qemu-user g++-aarch64-linux-gnu
PACKAGES_lint := $(CLANG_PACKAGES) $(NPM_PACKAGES) clang-format clang-tidy shellcheck flake8 mypy \
	libcmocka-dev nlohmann-json3-dev g++-aarch64-linux-gnu libluajit-5.1-dev libgc-dev libseccomp-dev \
	python3-dev systemtap-sdt-dev rustfmt
PACKAGES_test-debian-13 := debootstrap
PACKAGES_test-compilers := $(PACKAGES_test)
PACKAGES_test-oldest := $(PACKAGES_test)
PACKAGES_fuzz := $(PYTEST_PACKAGES) $(CLANG_PACKAGES)
PACKAGES_bench := $(CLANG_PACKAGES) $(NPM_PACKAGES) python3 nlohmann-json3-dev uftrace linux-perf \
	time chromium libc6-dbg llvm redis-server redis-tools nginx wrk valgrind heaptrack

PACKAGES := $(sort $(BUILD_PACKAGES) $(foreach goal,$(MAKECMDGOALS),$(PACKAGES_$(goal))))
MISSING_PACKAGES = $(patsubst %=installed,%,$(filter-out \
	$(shell dpkg-query -W -f='$${Package}=$${db:Status-Status} ' $(PACKAGES) 2>/dev/null), \
	$(PACKAGES:%=%=installed)))
AS_ROOT = $(if $(filter 0,$(shell id -u)),,sudo)
INSTALL_PACKAGES = $(AS_ROOT) apt-get update && $(AS_ROOT) env DEBIAN_FRONTEND=noninteractive \
	apt-get install -y --no-install-recommends $(MISSING_PACKAGES)

setup:
	$(if $(MISSING_PACKAGES),$(INSTALL_PACKAGES),@:)

ifneq ($(filter setup,$(MAKECMDGOALS)),)
GOALS_AFTER_SETUP := $(filter-out setup,$(MAKECMDGOALS))
else ifeq ($(MAKELEVEL)$(filter clean uninstall,$(MAKECMDGOALS)),0)
ifneq ($(and $(wildcard /etc/debian_version),$(MISSING_PACKAGES)),)
$(warning `make setup $(or $(MAKECMDGOALS),all)` would install what is missing: $(MISSING_PACKAGES))
endif
endif

# Another make sees what was installed. Without -j it takes the goals in turn, each on every core.
ifdef GOALS_AFTER_SETUP
.PHONY: after-setup $(GOALS_AFTER_SETUP)
$(GOALS_AFTER_SETUP): after-setup
	@:
after-setup: setup
	@$(if $(filter -j%,$(MAKEFLAGS)),$(MAKE) --no-print-directory $(GOALS_AFTER_SETUP), \
		set -e; for goal in $(GOALS_AFTER_SETUP); do \
			$(MAKE) --no-print-directory -j$$(nproc) $$goal; done)
endif
