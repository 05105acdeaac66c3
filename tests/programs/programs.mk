# The real programs of the demo, the tests and the benchmark: build/real/NAME-VARIANT.
REAL := build/real
DUKTAPE := /usr/share/duktape

VARIANT_plain := -O2 -g
VARIANT_pg := -O2 -g -pg
VARIANT_instrument := -O2 -g -finstrument-functions
VARIANT_gcov := -O0 -g -pg --coverage

$(REAL)/duktape-%: tests/programs/real/duktape_driver.c $(DUKTAPE)/duktape.c
	@mkdir -p $(@D)
	gcc $(VARIANT_$*) -I$(DUKTAPE) $^ -lm -o $@

$(REAL)/json-%: tests/programs/real/json_driver.cpp
	@mkdir -p $(@D)
	g++ $(VARIANT_$*) $^ -o $@

$(REAL)/loop-%: tests/bench/tight_loop.c
	@mkdir -p $(@D)
	gcc $(VARIANT_$*) -D_GNU_SOURCE -Iarch/$(ARCH) $^ -o $@

TESTED_PROGRAMS := $(REAL)/duktape-gcov $(REAL)/json-gcov
MEASURED_PROGRAMS := $(addprefix $(REAL)/,duktape-plain duktape-pg json-plain json-pg \
	loop-plain loop-pg loop-instrument)
