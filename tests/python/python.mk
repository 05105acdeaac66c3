# Python programs under Debian's CPython, and under others from conda-forge, which stay in build/.
.PHONY: test-python

PYTHON_VERSIONS ?= 3.9 3.14
OTHER_PYTHONS := $(PYTHON_VERSIONS:%=build/pythons/%/bin/python3)
PYTHON_STAMPS := $(PYTHON_VERSIONS:%=build/pythons/%/stamp)

build/pythons/%/stamp: tests/python/python.mk
	$(RM) -r build/pythons/$*
	micromamba create -y -q -p $(abspath build/pythons/$*) -c conda-forge --override-channels \
		python=$* 'python_abi=$*=*_cp$(subst .,,$*)' gevent
	touch $@

test-python: all $(PYTHON_STAMPS)
	FTR_PYTHONS='$(abspath $(OTHER_PYTHONS))' $(PYTEST) tests/python

bench: $(PYTHON_STAMPS)
