# The programs that only the benchmark runs.
build/real/system-calls: tests/bench/system_calls.c
	@mkdir -p $(@D)
	gcc -O2 -g -finstrument-functions $< -o $@

build/real/first-event: tests/bench/first_event.c
	@mkdir -p $(@D)
	gcc -O2 $< -o $@

build/real/threads-%: tests/bench/threads.c
	@mkdir -p $(@D)
	gcc $(VARIANT_$*) $< -pthread -o $@

build/real/interpreters-%: tests/bench/interpreters.c build/real/duktape-%.o
	gcc $(VARIANT_$*) -I$(DUKTAPE) $^ -pthread -lm -o $@

build/real/branching: tests/programs/real/branching.c
	@mkdir -p $(@D)
	gcc -O0 -pg $< -o $@

build/real/many-functions: tests/bench/many_functions.c
	@mkdir -p $(@D)
	gcc $(VARIANT_pg) -c $< -o $@.o
	gcc $(VARIANT_pg) -DWITH_MAIN $< $$(yes $@.o | head -n 99) -o $@

build/real/obedient: tests/programs/recording/obedient.c
	@mkdir -p $(@D)
	gcc -O2 -g -Itests/programs/cases $< -o $@

# For the comparison with XRay, both tracers get clang's code, with every function instrumented.
CLANG_pg := -O2 -g -pg
CLANG_xray := -O2 -g -fxray-instrument -fxray-instruction-threshold=1 \
	tests/bench/xray_flight_recorder.cpp
build/real/clang-json-%: tests/programs/real/json_driver.cpp
	@mkdir -p $(@D)
	clang++ $(CLANG_$*) $< -o $@

bench: $(addprefix build/real/,system-calls first-event threads-plain threads-pg many-functions \
	branching obedient interpreters-plain interpreters-pg clang-json-pg clang-json-xray)
