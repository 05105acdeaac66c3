#include "tests/support/unit.h"

#include "utils/base/memory.h"
#include "utils/base/text.h"
#include "utils/symbol/bare_symbol.h"
#include "utils/symbol/name.h"

TEST(short_names_drop_bracketed_parts)
{
    static const char *const cases[][2] = {
        {"f.isra.0", "f.isra.0"},
        {"__isoc23_strtol", "strtol"},
        {"not(mangled)", "not(mangled)"},
        {"_ZNSt6vectorIiSaIiEE9push_backERKi", "std::vector::push_back"},
        {"_ZN12_GLOBAL__N_11fEv", "(anonymous namespace)::f"},
        {"_Z1fB5cxx11v", "f"},
        {"_Z1fi.constprop.0", "f"},
        {"_ZNKR1A1fEv", "A::f"},
        {"_Z1fPFviE", "f"},
        {"_ZN1AD1Ev", "A::~A"},
        {"_Znam", "operator new[]"},
        {"_ZNK1AcvbEv", "A::operator bool"},
        {"_ZN1AptEv", "A::operator->"},
        {"_ZN1AltEi", "A::operator<"},
        {"_ZN1AaaEi", "A::operator&&"},
        {"_ZltIiEbT_S0_", "operator<"},
        {"_ZlsIiEbT_S0_", "operator<<"},
        {"_ZgtIiEbT_S0_", "operator>"},
        {"_ZanIiEbT_S0_", "operator&"},
        {"_ZN25$LT$A$u20$as$u20$Show$GT$4show17h0123456789abcdefE", "<A as Show>::show"},
        {"_RNvXCs1_3appThmENtB2_4Show4show", "<(u8, u32) as app::Show>::show"},
        {"_RNCNvCs1_3app4main0B3_", "app::main::{closure#0}"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_made_text(short_name(cases[i][0]), cases[i][1]);
}

/* As clang 23 mangles them. */
TEST(constraints_of_cxx20_are_passed_over)
{
    static const char *const cases[][2] = {
        {"_Z5twiceITkSt8integraliET_S0_", "twice"},
        {"_Z8constantITnDaLi3EEiv", "constant"},
        {"_Z4sizeITtTpTyESt6vectorEiv", "size"},
        {"_ZN3BoxIiE3getEvQsr3stdE15is_arithmetic_vIT_E", "Box::get"},
        {"_ZN3BoxIiEC2ITkSt14convertible_toIT_EiEES3_", "Box::Box"},
        {"_ZN3BoxIiEF4peekES0_Qsr3stdE8integralIT_E", "Box::peek"},
        {"_ZZ4wideIiQgtstT_Li1EES0_S0_ENKUlS0_E_clIiEEDaS0_", "wide::{lambda#1}::operator()"},
        {"_ZNSt4spanIcLm18446744073709551615EEC2ILm256EQooeqT0_L_ZSt14dynamic_extentEeqTL0__T0_"
         "EERAT__c",
         "std::span::span"},
        {"_ZNKSt6ranges7__imove9_IterMoveclIRPiQoo11__adl_imoveIT_ErqTDTdeclsr3stdE7declvalIS5_"
         "EEEEEENS1_8__resultIS5_E4typeEOS5_",
         "std::ranges::__imove::_IterMove::operator()"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_made_text(short_name(cases[i][0]), cases[i][1]);
        /* Nothing is read past the end of one that is cut short. */
        for (size_t length = 0; cases[i][0][length]; length++) {
            AUTO_FREE char *part = copy_prefix(cases[i][0], length), *bare = bare_symbol(part);

            assert_true(!bare || strlen(bare) <= length + 1);
        }
    }
}

TEST(full_names_keep_them)
{
    assert_made_text(full_name("_Z1fIiEvT_"), "f<int>(int)");
    assert_made_text(full_name("_Z1fi.part.0"), "f(int) [clone .part.0]");
    assert_made_text(full_name("i"), "i");
    assert_int_equal(symbol_stem_length("f.1.isra.0.cold"), 3);
}

TEST(just_enough_is_put_back)
{
    static const char *const cases[][4] = {
        {"_ZN1A1fEv", "_ZNK1A1fEv", "A::f()", "A::f() const"},
        {"_ZN1AIiE1fEi", "_ZN1AIiE1fEd", "A::f(int)", "A::f(double)"},
        {"_Z1fI1BIiEEvv", "_Z1fI1CIiEEvv", "f<B>", "f<C>"},
        {"_Z1fI1BIiEEvv", "_Z1fI1BIdEEvv", "f<B<int>>", "f<B<double>>"},
        {"_Z1fIFviEEvv", "_Z1fIFbiEEvv", "f<void (int)>", "f<bool (int)>"},
        {"_Z1fi", "_Z1fi.part.0", "f(int)", "f(int) [clone .part.0]"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *names[2];

        distinct_names(cases[i], 2, names);
        assert_made_text(names[0], cases[i][2]);
        assert_made_text(names[1], cases[i][3]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(short_names_drop_bracketed_parts),
        cmocka_unit_test(constraints_of_cxx20_are_passed_over),
        cmocka_unit_test(full_names_keep_them),
        cmocka_unit_test(just_enough_is_put_back),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
