# Python programs under Debian's CPython, and under others from conda-forge, which stay in build/.
.PHONY: test-python

PYTHON_VERSIONS ?= 3.9 3.14
OTHER_PYTHONS := $(PYTHON_VERSIONS:%=build/pythons/%/bin/python3)

build/pythons/%/bin/python3:
	$(RM) -r build/pythons/$*
	micromamba create -y -q -p $(abspath build/pythons/$*) -c conda-forge --override-channels \
		python=$* 'python_abi=$*=*_cp$(subst .,,$*)'

test-python: all $(OTHER_PYTHONS)
	FTR_PYTHONS='$(abspath $(OTHER_PYTHONS))' $(PYTEST) tests/python

bench: $(OTHER_PYTHONS)
