/* Changes some global variables, each in a function of its own. */
#include <unistd.h>

#define APART __attribute__((noinline))

enum phase { STARTING, RUNNING } phase;
int counter = -1;
const char *volatile title = "none";
struct {
    short x;
    double y;
} point;

APART void count(int step)
{
    static volatile unsigned calls __attribute__((used));

    counter += step;
    calls++;
}

APART void start(void)
{
    phase = RUNNING;
    title = "first";
    point.y = 0.5;
}

int main(void)
{
    count(2);
    count(0);
    optind = 5;
    start();
    counter = 9;
    count(0);
}
