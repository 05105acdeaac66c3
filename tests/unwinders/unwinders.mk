# The cases that unwind, under each unwinder. Versions that Debian lacks come from conda-forge, by
# micromamba, and stay in build/.
.PHONY: test-unwinders

UNWINDER_PACKAGES := libunwind-1.3.1 libunwind-1.8.3 libgcc-14.2.0

build/unwinders/%/lib:
	$(RM) -r $(@D)
	micromamba create -y -q -p $(abspath $(@D)) -c conda-forge --override-channels --no-deps \
		$(subst -,=,$*)

test-unwinders: all $(UNWINDER_PACKAGES:%=build/unwinders/%/lib)
	$(PYTEST) tests/unwinders
