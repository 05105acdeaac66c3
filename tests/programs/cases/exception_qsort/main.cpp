/* Throws from a comparison function through the C library's qsort. */
#include "case.h"

COUNTED(caught)

static int comparisons;

KEEP int compare(const void *left, const void *right)
{
    if (++comparisons % 3 == 0)
        throw 1;
    return *static_cast<const int *>(left) - *static_cast<const int *>(right);
}

KEEP void sort()
{
    int items[] = {5, 3, 8, 1, 7, 2, 6, 4};
    qsort(items, 8, sizeof *items, compare);
}

int main()
{
    long total = 0;
    for (int i = 0; i < 100; i++) {
        try {
            sort();
        } catch (int) {
            total = caught(total);
        }
    }
    CHECK(total == 100);
    printf("caught %ld\n", total);
}
