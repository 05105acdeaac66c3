#include "tests/support/unit.h"

#include <math.h>

#include "utils/analysis/diff/student.h"

/* From SciPy 1.10: scipy.stats.t.isf(probability / 2, freedom). */
TEST(critical_values_match_the_table)
{
    static const double probabilities[] = {0.1, 0.05, 0.01, 0.001};
    static const double rows[][5] = {
        {1, 6.314, 12.706, 63.657, 636.619}, {2, 2.920, 4.303, 9.925, 31.599},
        {4, 2.132, 2.776, 4.604, 8.610},     {10, 1.812, 2.228, 3.169, 4.587},
        {30, 1.697, 2.042, 2.750, 3.646},    {120, 1.658, 1.980, 2.617, 3.373},
        {2.5, 2.558, 3.575, 7.164, 18.278},
    };

    for (size_t row = 0; row < sizeof rows / sizeof *rows; row++)
        for (size_t i = 0; i < 4; i++)
            assert_float_equal(student_critical_value(probabilities[i], rows[row][0]),
                               rows[row][i + 1], 0.0012);
}

TEST(unequal_spreads_lower_the_freedom)
{
    struct difference difference = difference_of_means(
        (struct sample){(double[]){1, 2, 3}, 3}, (struct sample){(double[]){2, 4, 6, 8, 10}, 5});

    assert_float_equal(difference.estimate, 4, 1e-6);
    assert_float_equal(difference.variance, (1.0 / 3 + 2), 1e-6);
    assert_float_equal(difference.freedom, (98.0 / 19), 1e-6);
}

/* The statistic and the p-value are those of scipy.stats.ttest_ind(equal_var=False, trim=0.2). */
TEST(trimming_leaves_out_a_wild_value)
{
    struct difference difference =
        difference_of_trimmed_means((struct sample){(double[]){1, 2, 3, 5, 9}, 5},
                                    (struct sample){(double[]){5, 6, 8, 9, 40}, 5});

    assert_float_equal((difference.estimate / sqrt(difference.variance)), 2.4745077, 1e-5);
    assert_float_equal(difference_margin(difference, 0.06861404), difference.estimate, 1e-4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(critical_values_match_the_table),
        cmocka_unit_test(unequal_spreads_lower_the_freedom),
        cmocka_unit_test(trimming_leaves_out_a_wild_value),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
