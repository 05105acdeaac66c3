# Outlined atomics would call getauxval. Hooks and wrappers have no landing pads.
RUNTIME_FLAGS += -mno-outline-atomics -mbranch-protection=none
PROJECT_FLAGS += -fsigned-char
RUNTIME_SOURCES += arch/common/hooks.c arch/common/no_diversions.c arch/common/no_attaching.c
TOOL_SOURCES += arch/common/tool/builtin_decoder.c arch/common/tool/no_diversions.c \
	arch/common/tool/no_threads.c arch/common/tool/no_sdt.c

# A cross build unpacks Debian's arm64 libraries here. Set it to nothing to use the toolchain's own.
LIBRARY_ROOT ?= $(if $(CROSS_COMPILE),build/arm64-libraries)
ifneq ($(LIBRARY_ROOT),)
PKG_CONFIG := PKG_CONFIG_SYSROOT_DIR=$(LIBRARY_ROOT) PKG_CONFIG_LIBDIR=$(LIBRARY_ROOT)/lib/pkgconfig \
	pkg-config
override CPPFLAGS += -isystem $(LIBRARY_ROOT)/include
LIBRARIES += -L$(LIBRARY_ROOT)/lib -Wl,-rpath-link,$(LIBRARY_ROOT)/lib

# Make starts again after it has made an included file, and pkg-config then finds the libraries.
ifeq ($(filter clean setup,$(MAKECMDGOALS)),)
include $(LIBRARY_ROOT)/fetched.mk
endif
$(LIBRARY_ROOT)/fetched.mk: arch/aarch64/fetch-libraries
	arch/aarch64/fetch-libraries $(LIBRARY_ROOT)
	@touch $@
else ifdef CROSS_COMPILE
PKG_CONFIG ?= $(CROSS_COMPILE)pkg-config
endif
