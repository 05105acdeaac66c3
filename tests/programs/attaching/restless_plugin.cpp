// What restless.cpp loads and unloads.
static int started;

__attribute__((constructor)) static void start_plugin()
{
    started = 1;
}

__attribute__((noinline)) static void refuse(long value)
{
    throw value;
}

extern "C" long plugin_work(long value)
{
    try {
        refuse(value);
    } catch (long thrown) {
        return thrown + started;
    }
    return 0;
}
