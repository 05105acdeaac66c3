#include "measure.h"

int main(int count, char **words)
{
    return !measure((struct point){count, 7}, "edge") && words;
}
