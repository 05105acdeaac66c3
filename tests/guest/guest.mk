# What must not be done to a real machine is done to Debian's kernel in QEMU.
.PHONY: test-guest

GUEST := build/guest

$(GUEST)/kernel/vmlinuz: tests/guest/fetch-kernel
	tests/guest/fetch-kernel $(@D)

$(GUEST)/app: tests/programs/kernel/visits.c tests/programs/cases/case.h
	@mkdir -p $(@D)
	gcc -O2 -g -pg -Wall -Wextra -Werror $< -pthread -rdynamic -Wl,-z,now -o $@

$(GUEST)/obedient: tests/programs/recording/obedient.c tests/programs/cases/case.h
	@mkdir -p $(@D)
	gcc -O2 -g -pg -Wall -Wextra -Werror -Itests/programs/cases $< -o $@

test-guest: all $(GUEST)/kernel/vmlinuz $(GUEST)/app $(GUEST)/obedient
	tests/guest/boot $(GUEST)/kernel $(GUEST)/results tests/guest/job \
		$(BUILD)/ftr $(BUILD)/libmcount.so $(GUEST)/app $(GUEST)/obedient /usr/bin/setpriv
	tests/guest/boot $(GUEST)/kernel $(GUEST)/attach-results tests/guest/attach-job \
		$(BUILD)/ftr $(BUILD)/libmcount.so $(GUEST)/obedient
	$(PYTEST) tests/guest
