/* LuaJIT raises its errors through the unwinder, and finds its own frame by the CFA. */
#include "case.h"

#include <luajit-2.1/lauxlib.h>
#include <luajit-2.1/lualib.h>

KEEP int refuse(lua_State *state)
{
    return luaL_error(state, "refused") + 1;
}

int main(void)
{
    lua_State *state = luaL_newstate();

    luaL_openlibs(state);
    lua_register(state, "refuse", refuse);
    return luaL_dostring(state, "local failures = 0\n"
                                "for i = 1, 1000 do\n"
                                "  if not pcall(refuse) then failures = failures + 1 end\n"
                                "end\n"
                                "print(failures)");
}
