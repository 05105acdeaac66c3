#include "case.h"

long by_adrp(void), by_adr(void), by_b(void), by_literal(void);
long by_cbz(long value), by_tbnz(long value), looping(long times);

int main(void)
{
    CHECK(by_adrp() == 7 && by_adr() == 7 && by_b() == 7 && by_literal() == 7);
    CHECK(by_cbz(0) == 0 && by_cbz(1) == 8);
    CHECK(by_tbnz(1L << 33) == 1L << 33 && by_tbnz(1) == 9);
    return (int)looping(5);
}
