/* Student's t distribution, and the difference between the means of two samples. */
#ifndef FTR_UTILS_ANALYSIS_DIFF_STUDENT_H
#define FTR_UTILS_ANALYSIS_DIFF_STUDENT_H

#include <stddef.h>

/* The t that is exceeded, either way, with this probability. `freedom` need not be whole. */
double student_critical_value(double probability, double freedom);

struct sample {
    const double *values;
    size_t count;
};

struct difference {
    double old; /* the mean of the first sample */
    double estimate;
    double variance; /* of the estimate */
    double freedom;
};

/* Welch's: the samples may differ in spread. One of a single value is taken as exact. */
struct difference difference_of_means(struct sample old, struct sample new);
/* Yuen's: the same without the highest and the lowest fifth, so one wild value does not hide it. */
struct difference difference_of_trimmed_means(struct sample old, struct sample new);
/* Half the width of the interval that misses the true difference with this probability. */
double difference_margin(struct difference difference, double probability);

#endif
