VERSION := 0.1.0
ifdef CROSS_COMPILE
CC := $(CROSS_COMPILE)gcc
AR := $(CROSS_COMPILE)ar
endif
ARCH := $(if $(CROSS_COMPILE),$(firstword $(subst -, ,$(notdir $(CROSS_COMPILE)))),$(shell uname -m))
BUILD ?= build$(if $(CROSS_COMPILE),/$(ARCH))
CFLAGS ?= -O2 -g

WARNINGS := -Wall -Wextra -Wshadow -Wmissing-prototypes -Wformat=2 -Wno-format-nonliteral
PROJECT_FLAGS := -std=gnu11 -D_GNU_SOURCE -DFTR_VERSION='"$(VERSION)"' -I. -Iarch/$(ARCH) $(WARNINGS)
# Merging neighbouring fields into vector moves stalls the encoder's and decoder's loops.
TUNING := -fno-tree-slp-vectorize
LIBRARIES :=

# The runtime runs inside hooks: no vector registers, no hidden calls into libc, no lazy binding,
# and none of the user's own instrumentation.
RUNTIME_FLAGS := -O2 -g -fPIC -fvisibility=hidden -ftls-model=initial-exec -mgeneral-regs-only \
	-ffreestanding -fno-stack-protector -U_FORTIFY_SOURCE \
	-fasynchronous-unwind-tables -Wno-missing-prototypes $(filter -Werror,$(CFLAGS))
RUNTIME_LINK := -shared -nostartfiles -Wl,-z,now,-z,relro,-z,initfirst,-z,nodelete,-z,defs \
	-Wl,--hash-style=gnu,-e,ftr_injection,-T,libmcount/runtime.ld

RUNTIME_SOURCES := $(wildcard libmcount/*/*.c arch/$(ARCH)/*.[cS]) arch/common/memory.c
MAIN_SOURCES := cmd/main.c cmd/allocator.c
TOOL_SOURCES := $(filter-out $(MAIN_SOURCES),$(sort $(shell find utils cmd -name '*.c'))) \
	$(wildcard arch/$(ARCH)/tool/*.c) arch/common/tool/imports.c
include arch/$(ARCH)/arch.mk utils/packaging/libraries.mk
RUNTIME_OBJECTS := $(RUNTIME_SOURCES:%=$(BUILD)/runtime/%.o)
TOOL_OBJECTS := $(TOOL_SOURCES:%=$(BUILD)/objects/%.o)

# A line for each file that is built; with V=1, the whole command.
IS_SILENT := $(findstring s,$(firstword -$(MAKEFLAGS)))
BRIEFLY = $(if $(V),,@$(if $(IS_SILENT),,echo '  $@';))

.DEFAULT_GOAL := all
.PHONY: all demo clean
.DELETE_ON_ERROR:
.SECONDARY:

include utils/packaging/setup.mk
ifndef GOALS_AFTER_SETUP

all: $(BUILD)/ftr $(BUILD)/libmcount.so

include $(wildcard cmd/*/*.mk cmd/*/*/*.mk tests/*/*.mk tests/*/*/*.mk) tests/tests.mk \
	utils/packaging/packaging.mk

$(BUILD)/ftr: $(MAIN_SOURCES:%=$(BUILD)/objects/%.o) $(BUILD)/libftr.a
	$(BRIEFLY)$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LIBRARIES) -o $@
	@$(TELL_LEFT_OUT)

$(BUILD)/libftr.a: $(TOOL_OBJECTS)
	@$(RM) $@
	$(BRIEFLY)$(AR) rcs $@ $^

$(BUILD)/libmcount.so: $(RUNTIME_OBJECTS) libmcount/runtime.ld
	$(BRIEFLY)$(CC) $(RUNTIME_LINK) $(RUNTIME_OBJECTS) -o $@

$(BUILD)/objects/%.o: % $(BUILD)/flags
	@mkdir -p $(@D)
	$(BRIEFLY)$(CC) $(PROJECT_FLAGS) $(CPPFLAGS) $(CFLAGS) $(TUNING) -MMD -MP -c $< -o $@

$(BUILD)/runtime/%.o: % $(BUILD)/flags
	@mkdir -p $(@D)
	$(BRIEFLY)$(CC) $(PROJECT_FLAGS) $(RUNTIME_FLAGS) -MMD -MP -c $< -o $@

# Other flags rebuild everything, but `sudo make install` takes the build as it is.
ALL_FLAGS := $(strip $(CC) $(PROJECT_FLAGS) $(CPPFLAGS) $(CFLAGS) $(TUNING) $(LDFLAGS) $(LIBRARIES) \
	$(RUNTIME_FLAGS) $(RUNTIME_LINK))
ifneq ($(ALL_FLAGS),$(strip $(file <$(BUILD)/flags)))
ifneq ($(MAKECMDGOALS),install)
.PHONY: $(BUILD)/flags
endif
endif
$(BUILD)/flags:
	@$(CHECK_LIBRARIES)$(shell mkdir -p $(@D))$(file >$@,$(ALL_FLAGS))

demo: all $(REAL)/duktape-pg
	$(BUILD)/ftr record --profile -d $(BUILD)/demo.data $(REAL)/duktape-pg 200
	$(BUILD)/ftr report --no-pager -s self -n 15 $(BUILD)/demo.data

clean:
	$(RM) -r $(BUILD)

-include $(shell find $(BUILD)/objects $(BUILD)/runtime -name '*.d' 2>/dev/null)
endif
