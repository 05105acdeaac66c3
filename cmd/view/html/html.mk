# The compiler does not list the files that the assembler includes.
$(BUILD)/objects/cmd/view/html/assets.c.o: $(wildcard cmd/view/html/page/*)

# For b64_ntop.
LIBRARIES += -lresolv
