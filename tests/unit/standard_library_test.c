#include "tests/support/unit.h"

#include "utils/base/memory.h"
#include "utils/symbol/standard_library.h"

#define LEGACY(path) ("_ZN" path "17h0123456789abcdefE")

static void check(const char *symbol, const char *module, const char *file, bool expected)
{
    bool found = is_of_standard_library(symbol, module, file);

    if (found != expected)
        print_error("%s in %s, from '%s'\n", symbol, module, file);
    assert_int_equal(found, expected);
}

TEST(names_of_the_libraries)
{
    static const char *const symbols[] = {
        "_ZNSt6vectorIiSaIiEE9push_backERKi",
        "_ZNKSt3__16vectorIiNS_9allocatorIiEEE4sizeEv",
        "_ZNKRSt8optionalIiE5valueEv",
        "_ZSt4moveIR4mineEONSt16remove_referenceIT_E4typeEOS3_",
        "_ZNSaIcEC1Ev",
        "_ZNSolsEi",
        "_ZZNSt9once_flag18_Prepare_executionC4IiEERT_ENUlvE_4_FUNEv",
        "_ZThn16_NSdD1Ev",
        "_ZTv0_n24_NSoD0Ev",
        "_ZN9__gnu_cxxneIPiEEbRKT_.isra.0",
        "_ZN10__cxxabiv117__class_type_infoD2Ev",
        "_ZL18__gthread_active_pv",
        "_Z9std::sortI9#1c291ca3E",
        "_ZnwmPv",
        "_ZdlPvS_",
        "__cxa_throw",
        "__rust_alloc",
        LEGACY("4core3ptr31drop_in_place$LT$mine..Disc$GT$"),
        "_ZN3std2rt10lang_start17h0123456789abcdefE.llvm.123",
        LEGACY("9hashbrown3raw4find"),
        LEGACY("70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u20$core..ops..drop..Drop$GT$4drop"),
        "_RINvNtCs1_4core3ptr13drop_in_placeNtCs2_4mine4DiscEB2_",
        "_RNvMs3_NtCs1_4core3numm3pow",
        "_RNvCs1_7___rustc12___rust_alloc",
        /* <mine::Disc as core::Iterator>::collect, which the trait provides. */
        "_RNvYNtCs2_4mine4DiscNtCs1_4core8Iterator7collect",
    };

    for (size_t i = 0; i < COUNT_OF(symbols); i++)
        check(symbols[i], "app", "", true);
}

TEST(names_of_the_user)
{
    static const char *const symbols[] = {
        "main",
        "_ZN5mystd4sortEv",
        "_ZN3app3std4sortEv",
        "_ZN4stdx4sortEv",
        "_ZN4core4sortEv",
        "_Z4makeIiESt6vectorIT_SaIS1_EEv",
        "_ZlsRSoRK4mine",
        "_ZZ4mainENKUlvE_clEv",
        "_ZThn8_N4mine3runEv",
        "_Znwm",
        "_ZdlPvm",
        "__cxa_atexit",
        LEGACY("8core_app3run"),
        LEGACY("4mine4core3run"),
        LEGACY("52_$LT$mine..Disc$u20$as$u20$core..ops..drop..Drop$GT$4drop"),
        LEGACY("56_$LT$alloc..vec..Vec$LT$T$GT$$u20$as$u20$mine..Total$GT$5total"),
        LEGACY("59_$LT$u64$u20$as$u20$core..convert..From$LT$mine..Id$GT$$GT$4from"),
        "_RINvCs2_4mine3runNtCs1_5alloc6StringEB2_",
        /* <u64 as core::From<mine::Id>>::from, and <alloc::String as mine::Total>::twice. */
        "_RNvXs0_Cs2_4mineyINtCs1_4core4FromNtB5_2IdE4from",
        "_RNvYNtCs1_5alloc6StringNtCs2_4mine5Total5twice",
    };

    for (size_t i = 0; i < COUNT_OF(symbols); i++)
        check(symbols[i], "app", "", false);
}

TEST(symbols_that_are_cut_short)
{
    static const char *const symbols[] = {
        "",     "_Z",     "_ZT",   "_ZN", "_ZNS", "_Z9",   "_R",     "_RN",
        "_RNv", "_RNvXs", "_RNvY", "_RC", "_RCs", "_RCs_", "_RC4co", "_RC99999999999999999999"};

    for (size_t i = 0; i < COUNT_OF(symbols); i++)
        check(symbols[i], "", "", false);
}

TEST(the_module_and_the_file_come_before_the_name)
{
    static const char *const standard[] = {
        "/usr/bin/../lib/gcc/x86_64-linux-gnu/12/../../../../include/c++/12/new",
        "/usr/include/x86_64-linux-gnu/c++/12/bits/gthr-default.h",
        "/usr/lib/llvm-14/include/c++/v1/math.h",
        "libstdc++-v3/libsupc++/new_op.cc",
        "/rustc/59807616e1fa2540724bfbac14d7976d7e4a3860/library/core/src/cmp.rs",
        "/home/me/.rustup/toolchains/stable/lib/rustlib/src/rust/library/std/src/rt.rs",
        "/usr/src/rustc-1.63.0/vendor/hashbrown/src/map.rs",
        "/rust/deps/memchr-2.7.6/src/lib.rs",
    };
    static const char *const users[] = {
        "/home/me/c++/17/key.h",
        "/home/me/app/include/c++/key.h",
        "/home/me/library/core/src/lib.rs",
        "/home/me/.cargo/registry/src/index/hashbrown-0.14.5/src/map.rs",
    };

    for (size_t i = 0; i < COUNT_OF(standard); i++)
        check("_Znwm", "app", standard[i], true);
    for (size_t i = 0; i < COUNT_OF(users); i++)
        check("_ZNKSt4hashI4mineEclERKS0_", "app", users[i], false);
    check("_Znwm", "/usr/lib/libstdc++.so.6.0.30", "", true);
    check("_Znwm", "/usr/lib/libc++abi.so.1.0", "", true);
    check("_Znwm", "/usr/lib/libstd-helpers.so", "", false);
    check("malloc", "/usr/lib/libc.so.6", "", false);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_of_the_libraries),
        cmocka_unit_test(names_of_the_user),
        cmocka_unit_test(symbols_that_are_cut_short),
        cmocka_unit_test(the_module_and_the_file_come_before_the_name),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
