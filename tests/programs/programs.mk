# The real programs of the demo, the tests and the benchmark: build/real/NAME-VARIANT.
REAL := build/real
DUKTAPE := /usr/share/duktape

VARIANT_plain := -O2 -g
VARIANT_pg := -O2 -g -pg
VARIANT_instrument := -O2 -g -finstrument-functions
VARIANT_gcov := -O0 -g -pg --coverage

WORKLOAD := tests/programs/real/duktape_workload.h

$(REAL)/duktape-%.o: $(DUKTAPE)/duktape.c
	@mkdir -p $(@D)
	gcc $(VARIANT_$*) -c $< -o $@

$(REAL)/duktape-%: tests/programs/real/duktape_driver.c $(REAL)/duktape-%.o $(WORKLOAD)
	gcc $(VARIANT_$*) -I$(DUKTAPE) $(filter-out %.h,$^) -lm -o $@

$(REAL)/planted-%: tests/bench/planted.c $(REAL)/duktape-%.o $(WORKLOAD)
	gcc $(VARIANT_$*) -I$(DUKTAPE) $(filter-out %.h,$^) -lm -o $@

$(REAL)/halves-%: tests/bench/halves.c
	@mkdir -p $(@D)
	gcc $(VARIANT_$*) $^ -o $@

$(REAL)/json-%: tests/programs/real/json_driver.cpp
	@mkdir -p $(@D)
	g++ $(VARIANT_$*) $^ -o $@

$(REAL)/loop-%: tests/bench/tight_loop.c
	@mkdir -p $(@D)
	gcc $(VARIANT_$*) -D_GNU_SOURCE -Iarch/$(ARCH) $^ -o $@

$(REAL)/lock_loop-%: tests/bench/lock_loop.c
	@mkdir -p $(@D)
	gcc $(VARIANT_$*) $^ -pthread -o $@

$(REAL)/long_run-%: tests/programs/recording/long_run.c
	@mkdir -p $(@D)
	gcc $(VARIANT_$*) -I. -Itests/programs/cases $^ -pthread -rdynamic -o $@

$(REAL)/%.so: tests/bench/%.c
	@mkdir -p $(@D)
	gcc -shared -fPIC $^ -o $@

TESTED_PROGRAMS := $(REAL)/duktape-gcov $(REAL)/json-gcov
MEASURED_PROGRAMS := $(addprefix $(REAL)/,duktape-plain duktape-pg json-plain json-pg \
	loop-plain loop-pg loop-instrument halves-plain halves-pg halves-instrument planted-pg \
	lock_loop-plain long_run-pg empty_hook.so fixed_time.so)
