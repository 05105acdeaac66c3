PREFIX ?= /usr/local
.PHONY: install

install: all
	install -D -m 755 $(BUILD)/ftr "$(DESTDIR)$(PREFIX)/bin/ftr"
	install -D -m 644 libmcount/ftr.h "$(DESTDIR)$(PREFIX)/include/ftr.h"
	install -D -m 644 $(BUILD)/libmcount.so "$(DESTDIR)$(PREFIX)/lib/ftr/libmcount.so"
