# Installed programs, untraced and traced: see doc/testing.md.
.PHONY: test-differential

test-differential: all
	$(PYTEST) tests/differential
