RUNTIME_FLAGS += -mno-red-zone -fcf-protection=none
ARCH_UNLINKED := capstone
ARCH_OPTIONAL := libipt
