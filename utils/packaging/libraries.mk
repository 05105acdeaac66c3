# Finds the libraries. `make WITHOUT='libipt libtracefs'` leaves optional ones out even if they are there.
PKG_CONFIG ?= pkg-config

LINKED := libdw libelf libzstd liblzma zlib libdeflate jansson ncursesw sqlite3
# Of these, only headers are needed to build.
UNLINKED := libbsd $(ARCH_UNLINKED)
OPTIONAL := libtracefs libdebuginfod $(ARCH_OPTIONAL)

LOSS_libtracefs := tracepoints and kernel functions (-k, and most of -E)
LOSS_libdebuginfod := debug files from DEBUGINFOD_URLS
LOSS_libipt := importing Intel Processor Trace

absent = $(if $(shell $(PKG_CONFIG) --exists $1 2>/dev/null && echo y),,$1)
lacks_header = $(if $(shell $(CC) $(CPPFLAGS) $(CFLAGS) -E -include $1 -x c /dev/null \
	>/dev/null 2>&1 && echo y),,$1)

# libipt and libiberty have no pkg-config file.
LEFT_OUT := $(sort $(filter $(OPTIONAL),$(WITHOUT)) \
	$(foreach name,$(filter-out libipt,$(OPTIONAL)),$(call absent,$(name))) \
	$(if $(filter libipt,$(OPTIONAL)),$(if $(call lacks_header,intel-pt.h),libipt)))
PRESENT := $(filter-out $(LEFT_OUT),$(OPTIONAL))
LINKED += $(if $(filter libtracefs,$(PRESENT)),libtracefs libtraceevent)
UNLINKED += $(filter libdebuginfod,$(PRESENT))

ifneq ($(filter-out $(OPTIONAL) libipt,$(WITHOUT)),)
$(error WITHOUT can name only these: $(OPTIONAL))
endif

# As system headers, so that their warnings are not ours.
PROJECT_FLAGS += $(patsubst -I%,-isystem%, \
	$(shell $(PKG_CONFIG) --cflags-only-I $(LINKED) $(UNLINKED) 2>/dev/null))
LIBRARIES += $(shell $(PKG_CONFIG) --libs $(LINKED) 2>/dev/null) -liberty \
	$(if $(filter libipt,$(PRESENT)),-lipt) -lm -pthread

ifeq ($(filter libipt,$(PRESENT)),)
PROJECT_FLAGS += -DWITHOUT_LIBIPT
TOOL_SOURCES := $(filter-out utils/import/pt/%,$(TOOL_SOURCES))
endif

ifeq ($(filter libdebuginfod,$(PRESENT)),)
PROJECT_FLAGS += -DWITHOUT_LIBDEBUGINFOD
endif

TRACEFS_SOURCES := $(patsubst %,cmd/record/kernel/%.c,ftrace_guard function_graph raw_fields \
	tracepoints tracing_folder)
TOOL_SOURCES := $(filter-out $(if $(filter libtracefs,$(PRESENT)), \
	cmd/record/kernel/without_libtracefs.c,$(TRACEFS_SOURCES)),$(TOOL_SOURCES))

MISSING_LIBRARIES = $(strip $(if $(shell $(PKG_CONFIG) --version 2>/dev/null), \
	$(foreach name,$(LINKED) $(UNLINKED),$(call absent,$(name))),pkg-config) \
	$(and $(call lacks_header,libiberty/demangle.h),$(call lacks_header,demangle.h),libiberty))

# The recipe of what all objects depend on.
CHECK_LIBRARIES = $(if $(MISSING_LIBRARIES),$(error ftr cannot be built without \
	$(MISSING_LIBRARIES); the README names the packages))
# Said at the link, where it is not scrolled away.
TELL_LEFT_OUT = $(foreach name,$(LEFT_OUT),echo 'ftr is built without $(name), so it lacks $(LOSS_$(name)).';)
