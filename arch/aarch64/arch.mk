# Outlined atomics would call getauxval. Hooks and wrappers have no landing pads.
RUNTIME_FLAGS += -mno-outline-atomics -mbranch-protection=none
PROJECT_FLAGS += -fsigned-char -DWITHOUT_LIBIPT
RUNTIME_SOURCES += arch/common/hooks.c arch/common/no_diversions.c arch/common/no_attaching.c
TOOL_SOURCES := $(filter-out utils/import/pt/%,$(TOOL_SOURCES)) \
	arch/common/tool/builtin_decoder.c arch/common/tool/no_diversions.c arch/common/tool/no_threads.c
TOOL_SOURCES += arch/common/tool/no_sdt.c

# A cross build unpacks Debian's arm64 libraries here. Set it to nothing to use the toolchain's own.
LIBRARY_ROOT ?= $(if $(CROSS_COMPILE),build/arm64-libraries)
ifneq ($(LIBRARY_ROOT),)
FETCHED_LIBRARIES := $(LIBRARY_ROOT)/lib
PROJECT_FLAGS += -isystem $(LIBRARY_ROOT)/include -isystem $(LIBRARY_ROOT)/include/traceevent
LIBRARIES += -L$(LIBRARY_ROOT)/lib -Wl,-rpath-link,$(LIBRARY_ROOT)/lib

$(FETCHED_LIBRARIES): arch/aarch64/fetch-libraries
	arch/aarch64/fetch-libraries $(LIBRARY_ROOT)
endif
