# Other systems and compilers. Each takes minutes, so CI runs none of them: see doc/installing.md.
.PHONY: test-debian-13 test-compilers test-oldest

DEBIAN_ROOT ?= /var/tmp/ftr-debian-13

test-debian-13:
	$(AS_ROOT) tests/systems/debian-root new trixie $(DEBIAN_ROOT)
	$(AS_ROOT) tests/systems/debian-root copy $(DEBIAN_ROOT)
	$(AS_ROOT) tests/systems/debian-root enter $(DEBIAN_ROOT) make setup demo
	$(AS_ROOT) tests/systems/debian-root enter $(DEBIAN_ROOT) make setup test

COMPILERS := build/compilers
WITH_COMPILERS := PATH=$(abspath $(COMPILERS))/path:$$PATH

$(COMPILERS)/path/cc: tests/systems/fetch-compilers
	$< $(COMPILERS)

# In a copy, since the tests keep the programs that they have built.
test-compilers: $(COMPILERS)/path/cc
	tests/systems/copy-sources $(COMPILERS)/ftr
	$(WITH_COMPILERS) $(MAKE) -C $(COMPILERS)/ftr CC=clang BUILD=build/clang CFLAGS='-O2 -Werror' \
		all test-unit
	$(WITH_COMPILERS) $(MAKE) -C $(COMPILERS)/ftr CC=cc BUILD=build CFLAGS='-O2 -g -Werror' test

OLDEST := build/oldest
SYSROOT := $(abspath $(OLDEST))/sysroot
# This machine's other libraries may need its own glibc, so the sysroot need not satisfy them.
OLDEST_CC := gcc --sysroot=$(SYSROOT) -isystem tests/systems/glibc-2.35 -B$(SYSROOT)/usr/lib64 \
	-L$(SYSROOT)/libraries -L$(SYSROOT)/usr/lib64 \
	-Wl,--allow-shlib-undefined,-rpath,$(SYSROOT)/libraries

$(SYSROOT)/libraries: tests/systems/fetch-oldest
	$< $(OLDEST)

test-oldest: $(SYSROOT)/libraries
	$(MAKE) $(TEST_TOOLS)
	$(MAKE) BUILD=$(OLDEST)/build CC='$(OLDEST_CC)' CFLAGS='-O0 -Werror' all
	! nm -D $(OLDEST)/build/ftr $(OLDEST)/build/libmcount.so | grep -E 'GLIBC_2\.(3[6-9]|[4-9][0-9])'
	ln -sfn $(abspath $(BUILD))/tests $(OLDEST)/build/tests
	$(subst $(abspath $(BUILD)),$(abspath $(OLDEST))/build,$(PYTEST)) \
		$(addprefix tests/e2e/test_,read_query*.py record_debug*.py record_kernel.py record_names.py)
