/* Functions that differ only in their parameters or template arguments. */
#include "case.h"

namespace shapes
{

KEEP void draw(int)
{
    EFFECT();
}

KEEP void draw(double)
{
    EFFECT();
}

template <typename Value>
KEEP void scale(Value)
{
    EFFECT();
}

} // namespace shapes

int main()
{
    shapes::draw(1);
    for (int i = 0; i < 2; i++)
        shapes::draw(1.0);
    for (int i = 0; i < 3; i++)
        shapes::scale('a');
    for (int i = 0; i < 4; i++)
        shapes::scale(1L);
}
