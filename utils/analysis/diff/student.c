#include "utils/analysis/diff/student.h"

#include <math.h>

#include "utils/base/array.h"

/* The regularised incomplete beta function, by its continued fraction (DLMF 8.17.22). */
static double incomplete_beta(double x, double a, double b)
{
    const int terms = 100;
    double tail = 1;

    if (x > (a + 1) / (a + b + 2))
        return 1 - incomplete_beta(1 - x, b, a);
    for (int m = terms; m >= 0; m--) {
        tail = 1 - (a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1)) / tail;
        if (m)
            tail = 1 + m * (b - m) * x / ((a + 2 * m - 1) * (a + 2 * m)) / tail;
    }
    return exp(a * log(x) + b * log1p(-x) + lgamma(a + b) - lgamma(a) - lgamma(b)) / (a * tail);
}

/* The tail has no inverse in closed form. The bisection is of log t, as t spans many decades. */
double student_critical_value(double probability, double freedom)
{
    double low = 1e-3, high = 1e12;

    while (high / low > 1 + 1e-6) {
        double t = sqrt(low * high);

        if (incomplete_beta(freedom / (freedom + t * t), freedom / 2, 0.5) > probability)
            low = t;
        else
            high = t;
    }
    return high;
}

static double sample_mean(struct sample sample)
{
    double sum = 0;

    for (size_t i = 0; i < sample.count; i++)
        sum += sample.values[i];
    return sample.count ? sum / sample.count : 0;
}

/* A sample's centre, and how well that is known. */
struct centre {
    double mean;
    double variance;
    size_t count;
};

static int compare_values(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

/* The variance is of the sample with the trimmed values moved in to the nearest kept ones. */
static struct centre centre_of(struct sample sample, size_t trimmed)
{
    AUTO_FREE double *values = allocate(sample.count, sizeof *values);
    struct centre centre = {.count = sample.count - 2 * trimmed};
    double squares = 0, mean;

    memcpy(values, sample.values, sample.count * sizeof *values);
    qsort(values, sample.count, sizeof *values, compare_values);
    centre.mean = sample_mean((struct sample){values + trimmed, centre.count});
    for (size_t i = 0; i < trimmed; i++) {
        values[i] = values[trimmed];
        values[sample.count - 1 - i] = values[sample.count - 1 - trimmed];
    }
    mean = sample_mean((struct sample){values, sample.count});
    for (size_t i = 0; i < sample.count; i++)
        squares += (values[i] - mean) * (values[i] - mean);
    centre.variance = centre.count > 1 ? squares / (centre.count - 1) / centre.count : 0;
    return centre;
}

/* The degrees of freedom are Welch and Satterthwaite's, which allow for unequal variances. */
static struct difference difference_of(struct centre old, struct centre new)
{
    double a = old.variance, b = new.variance;
    double weights = (a > 0 ? a * a / (old.count - 1) : 0) + (b > 0 ? b * b / (new.count - 1) : 0);

    return (struct difference){old.mean, new.mean - old.mean, a + b,
                               weights > 0 ? (a + b) * (a + b) / weights : old.count + new.count};
}

struct difference difference_of_means(struct sample old, struct sample new)
{
    return difference_of(centre_of(old, 0), centre_of(new, 0));
}

struct difference difference_of_trimmed_means(struct sample old, struct sample new)
{
    return difference_of(centre_of(old, old.count / 5), centre_of(new, new.count / 5));
}

double difference_margin(struct difference difference, double probability)
{
    return difference.variance > 0
               ? student_critical_value(probability, difference.freedom) * sqrt(difference.variance)
               : 0;
}
