# `make manuals`: the manual pages and the shells' completions, in $(BUILD)/share as under
# $(PREFIX)/share. A generator writes them from the tables that ftr parses its options with.
.PHONY: manuals

MANUAL_OBJECTS := $(filter $(BUILD)/objects/cmd/manual/%,$(TOOL_OBJECTS))
TOOL_OBJECTS := $(filter-out $(MANUAL_OBJECTS),$(TOOL_OBJECTS))
MANUAL_WRITER := $(BUILD)$(if $(CROSS_COMPILE),/native)/write-manual

manuals: $(addprefix $(BUILD)/share/,man/man1/ftr.1 bash-completion/completions/ftr \
	zsh/site-functions/_ftr)

ifdef CROSS_COMPILE
# It runs here, so it is built for this machine, with none of the target's flags.
.PHONY: $(MANUAL_WRITER)
$(MANUAL_WRITER):
	$(MAKE) CROSS_COMPILE= BUILD=$(@D) CC=$(or $(CC_FOR_BUILD),cc) AR=ar \
		CFLAGS=-O0 CPPFLAGS= LDFLAGS= $@
else
$(MANUAL_WRITER): $(MANUAL_OBJECTS) $(BUILD)/libftr.a
	$(BRIEFLY)$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LIBRARIES) -o $@
endif

# It comes last, and so stands for the commands' pages too.
$(BUILD)/share/man/man1/ftr.1: $(MANUAL_WRITER)
	@$(RM) -r $(@D)
	@mkdir -p $(@D)
	@set -e; names=$$($< names); for name in $$names; do $< page $$name >$(@D)/ftr-$$name.1; done
	$(BRIEFLY)$< page >$@

$(BUILD)/share/bash-completion/completions/ftr: $(MANUAL_WRITER) cmd/manual/completion.bash
	@mkdir -p $(@D)
	$(BRIEFLY){ cat cmd/manual/completion.bash && $< bash; } >$@

$(BUILD)/share/zsh/site-functions/_ftr: $(MANUAL_WRITER) cmd/manual/completion.zsh
	@mkdir -p $(@D)
	$(BRIEFLY){ cat cmd/manual/completion.zsh && $< zsh; } >$@

test-programs: manuals
