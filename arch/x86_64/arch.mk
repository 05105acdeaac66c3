RUNTIME_FLAGS += -mno-red-zone -fcf-protection=none
LIBRARIES += -lipt
