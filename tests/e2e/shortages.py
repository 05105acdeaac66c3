"""demanding.c, and tools/run_short.c, which fails requests for a resource."""
import harness

RUN_SHORT = harness.BUILD / "tests" / "tools" / "run_short"
STATUS, FAILED, FOREVER = 7, 125, 1 << 30
BUILD = ["$CC $CFLAGS demanding.c -pthread -o app", "cp app twin",
         "$CC $CFLAGS -DPLUGIN -shared -fPIC demanding.c -o plugin.so",
         "objcopy --only-keep-debug plugin.so plugin.debug", "strip plugin.so",
         "objcopy --add-gnu-debuglink=plugin.debug plugin.so"]
