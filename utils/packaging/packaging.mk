# Installing, the source tarball and the Debian package.
.PHONY: install uninstall dist deb

PREFIX ?= /usr/local
# The scripts take these from the environment, where any character is safe.
install uninstall: export FTR_PREFIX = $(PREFIX)
install uninstall: export FTR_DESTDIR = $(DESTDIR)

# So that `sudo make install` has nothing left to build.
ifndef CROSS_COMPILE
all: manuals
endif

install: all manuals
	@utils/packaging/install $(BUILD)

uninstall:
	@utils/packaging/install --remove

# Of the last commit.
dist:
	@mkdir -p $(BUILD)
	git archive --prefix=ftr-$(VERSION)/ -o $(BUILD)/ftr-$(VERSION).tar.gz HEAD

deb: all manuals
	@utils/packaging/make-deb $(BUILD) $(VERSION)
