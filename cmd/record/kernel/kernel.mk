# libtracefs's header includes libtraceevent's by its bare name.
PROJECT_FLAGS += -isystem /usr/include/traceevent
