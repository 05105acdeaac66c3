build/real/system-calls: tests/bench/system_calls.c
	@mkdir -p $(@D)
	gcc -O2 -g -finstrument-functions $< -o $@

bench: build/real/system-calls
