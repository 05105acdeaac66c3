# Installs from a git URL and from the Debian package, in a temporary folder.
.PHONY: test-install

test-install: deb
	FTR_VERSION=$(VERSION) $(PYTEST) -n 0 tests/install
