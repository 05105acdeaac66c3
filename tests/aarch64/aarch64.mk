# The aarch64 build, tested under qemu-user: see doc/aarch64.md.
.PHONY: cross-aarch64 test-aarch64

cross-aarch64:
	$(MAKE) CROSS_COMPILE=aarch64-linux-gnu- BUILD=build/aarch64 CFLAGS='-O2 -Werror' all

test-aarch64: all cross-aarch64
	tests/aarch64/emulate build/arm64-libraries/lib \
		env $(subst $(abspath $(BUILD)),$(abspath build/aarch64),$(PYTEST)) tests/aarch64

# The runtime's flags are for arch/aarch64/*.c alone.
build/tidy/arch/aarch64/%: arch/aarch64/% $(wildcard arch/*/*.h arch/*/*/*.h) \
		.clang-tidy
	@mkdir -p $(@D)
	@clang-tidy --quiet $< -- $(ANALYZER_FLAGS) --target=aarch64-linux-gnu -Iarch/aarch64 \
		$(PROJECT_FLAGS) $(if $(findstring /tool/,$<),,-ffreestanding -Wno-missing-prototypes) \
		>$@.log 2>&1 || { cat $@.log; exit 1; }
	@touch $@
