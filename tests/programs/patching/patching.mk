TESTED_PROGRAMS += build/real/duktape-plain build/real/json-plain
