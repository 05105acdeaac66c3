/* Overloads, templates and an exception. SIGURG tells a single-stepper that loading is over. */
#include "../cases/case.h"

#include <csignal>
#include <string>

namespace
{
KEEP int hidden(int number)
{
    EFFECT();
    return number + 1;
}
} // namespace

namespace shapes
{
struct Box {
    int side;

    KEEP explicit Box(int length) : side(length)
    {
    }
    KEEP ~Box()
    {
        EFFECT();
    }
    KEEP int area(int scale) const
    {
        return side * hidden(scale);
    }
    KEEP int area(const char *unit) const
    {
        return side + *unit;
    }
    template <class Number>
    KEEP Number same(Number number) const
    {
        return number;
    }
};
} // namespace shapes

KEEP void thrower(int number)
{
    if (number)
        throw number;
}

KEEP void guarded()
{
    shapes::Box box(1);

    thrower(box.side);
}

KEEP void catcher()
{
    try {
        guarded();
    } catch (int number) {
        hidden(number);
    }
    EFFECT();
}

KEEP size_t measure(std::string text)
{
    return text.append("s").size();
}

int main()
{
    raise(SIGURG);
    shapes::Box box(3);

    CHECK(box.area(4) == 15 && box.area("m") == 3 + 'm');
    CHECK(box.same(2) + box.same(3L) == 5);
    catcher();
    CHECK(measure("metre") == 6);
}
