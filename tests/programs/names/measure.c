#include "measure.h"

int measure(struct point at, const char *label)
{
    return at.x + at.y + *label;
}
