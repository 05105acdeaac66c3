#include "utils/analysis/student.h"

#include <math.h>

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

double sample_mean(struct sample sample)
{
    double sum = 0;

    for (size_t i = 0; i < sample.count; i++)
        sum += sample.values[i];
    return sample.count ? sum / sample.count : 0;
}

static double variance_of_mean(struct sample sample)
{
    double mean = sample_mean(sample), squares = 0;

    for (size_t i = 0; i < sample.count; i++)
        squares += (sample.values[i] - mean) * (sample.values[i] - mean);
    return sample.count > 1 ? squares / (sample.count - 1) / sample.count : 0;
}

struct difference difference_of_means(struct sample old, struct sample new)
{
    double a = variance_of_mean(old), b = variance_of_mean(new);
    double weights = (a > 0 ? a * a / (old.count - 1) : 0) + (b > 0 ? b * b / (new.count - 1) : 0);

    return (struct difference){sample_mean(old), sample_mean(new) - sample_mean(old), a + b,
                               weights > 0 ? (a + b) * (a + b) / weights : old.count + new.count};
}

double difference_margin(struct difference difference, double probability)
{
    return difference.variance > 0
               ? student_critical_value(probability, difference.freedom) * sqrt(difference.variance)
               : 0;
}
