# Installs from a git URL and from the Debian package, in a temporary folder.
.PHONY: test-install

test-install: deb
	PYTHONPATH=tests/e2e FTR_VERSION=$(VERSION) $(PYTEST) -n 0 tests/install
