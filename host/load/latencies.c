/* A histogram of latencies, from a microsecond to hours. Each bucket is 0.5% wider than the last.
 */
#include "load.h"

#include <math.h>

enum { BUCKETS = 4800 };

static struct {
    size_t count;
    double sum;
} buckets[BUCKETS];
static double most;

void latencies_add(double seconds) {
    size_t index = (size_t)fmin(log(fmax(seconds * 1e6, 1)) / log(1.005), BUCKETS - 1);
    buckets[index].count++;
    buckets[index].sum += seconds;
    most = fmax(most, seconds);
}

void latencies_write(FILE *out) {
    (void)fprintf(out, "most %.9f\n", most);
    for (size_t i = 0; i < BUCKETS; i++) {
        if (buckets[i].count > 0)
            (void)fprintf(out, "bucket %.9f %zu\n", buckets[i].sum / (double)buckets[i].count,
                          buckets[i].count);
    }
}
