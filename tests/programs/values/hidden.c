/* A struct that members.c only declares. */
struct hidden {
    long first;
    const char *secret;
};

struct hidden *hidden_object(void)
{
    static struct hidden object = {1, "found"};

    return &object;
}
