/* The statistics' hot loops. What their numbers mean is decided in lua/bench/judge/. */
#include "host.h"

#include <math.h>
#include <stdlib.h>

double *check_numbers(lua_State *L, int index, size_t *count) {
    luaL_checktype(L, index, LUA_TTABLE);
    *count = lua_rawlen(L, index);
    luaL_argcheck(L, *count < (size_t)1 << 31, index, "is too long");
    double *numbers = lua_newuserdatauv(L, *count * sizeof *numbers, 0);
    for (size_t i = 0; i < *count; i++) {
        bool is_number = lua_rawgeti(L, index, (lua_Integer)i + 1) == LUA_TNUMBER;
        numbers[i] = lua_tonumber(L, -1);
        luaL_argcheck(L, is_number && !isnan(numbers[i]), index, "must hold only numbers");
        lua_pop(L, 1);
    }
    return numbers;
}

/* Quickselect: the number of the given rank, from 0. It reorders the numbers. */
static double select_rank(double *numbers, size_t count, size_t rank) {
    if (rank == 0 || rank == count - 1) { /* the least or the most needs no moving */
        double found = numbers[0];
        for (size_t i = 1; i < count; i++)
            found = (rank == 0 ? numbers[i] < found : numbers[i] > found) ? numbers[i] : found;
        return found;
    }
    ptrdiff_t low = 0, high = (ptrdiff_t)count - 1, wanted = (ptrdiff_t)rank;
    while (low < high) {
        double pivot = numbers[low + (high - low) / 2];
        ptrdiff_t i = low, j = high;
        while (i <= j) {
            while (numbers[i] < pivot)
                i++;
            while (numbers[j] > pivot)
                j--;
            if (i <= j) {
                double held = numbers[i];
                numbers[i++] = numbers[j];
                numbers[j--] = held;
            }
        }
        if (wanted <= j)
            high = j;
        else if (wanted >= i)
            low = i;
        else
            break;
    }
    return numbers[rank];
}

/* ranked(values, rank...): the value of each rank, counted from 1 for the smallest. */
static int ranked(lua_State *L) {
    int ranks = lua_gettop(L) - 1;
    size_t count;
    double *numbers = check_numbers(L, 1, &count);
    luaL_checkstack(L, ranks, "too many ranks");
    for (int i = 2; i <= ranks + 1; i++) {
        lua_Integer rank = luaL_checkinteger(L, i);
        luaL_argcheck(L, rank >= 1 && (size_t)rank <= count, i, "is out of range");
        lua_pushnumber(L, select_rank(numbers, count, (size_t)rank - 1));
    }
    return ranks;
}

/* Copies values[first..last], from the first three arguments, twice over: the second copy is
 * room to work in. */
static double *check_stretch(lua_State *L, size_t *count, lua_Integer *first) {
    luaL_checktype(L, 1, LUA_TTABLE);
    lua_Integer last = luaL_checkinteger(L, 3);
    *first = luaL_checkinteger(L, 2);
    bool within = *first >= 1 && *first <= last && (size_t)last <= lua_rawlen(L, 1);
    luaL_argcheck(L, within && last < (lua_Integer)1 << 31, 3, "is out of range");
    *count = (size_t)(last - *first + 1);
    double *numbers = lua_newuserdatauv(L, 2 * *count * sizeof *numbers, 0);
    for (size_t i = 0; i < *count; i++, lua_pop(L, 1)) {
        bool is_number = lua_rawgeti(L, 1, *first + (lua_Integer)i) == LUA_TNUMBER;
        numbers[i] = numbers[*count + i] = lua_tonumber(L, -1);
        luaL_argcheck(L, is_number && isfinite(numbers[i]), 1, "must hold only finite numbers");
    }
    return numbers;
}

/* The log-likelihood of `below` of `all` draws, from a table of k log k. */
static double binomial_fit(const double *k_log_k, size_t below, size_t all) {
    return k_log_k[below] + k_log_k[all - below] - k_log_k[all];
}

/* best_split(values, first, last, margin): where values[first..last] is best cut into two parts
 * with different distributions, as the second part's first index, and the gain in log-likelihood.
 * The gain is the mean, over levels that crowd towards both tails, of that of "is a value below
 * this level". Each part has at least `margin` members. */
static int best_split(lua_State *L) {
    enum { LEVELS = 16 };
    size_t count;
    lua_Integer first, margin = luaL_checkinteger(L, 4);
    double *values = check_stretch(L, &count, &first);
    luaL_argcheck(L, margin >= 1, 4, "must be positive");
    if ((size_t)margin > count / 2)
        return 0;
    double *k_log_k = lua_newuserdatauv(L, 2 * (count + 1) * sizeof *k_log_k, 0);
    double *gains = k_log_k + count + 1;
    for (size_t k = 0; k <= count; k++) {
        k_log_k[k] = k ? (double)k * log((double)k) : 0;
        gains[k] = 0;
    }
    for (int level = 0; level < LEVELS; level++) {
        double share = pow(sin(M_PI / 2 * (level + 0.5) / LEVELS), 2);
        double limit = select_rank(values + count, count, (size_t)(share * (double)count));
        /* Towards the nearer tail, so that ties cannot put every value on one side. */
        double sign = share < 0.5 ? 1 : -1;
        size_t total = 0, left = 0;
        for (size_t i = 0; i < count; i++)
            total += sign * values[i] <= sign * limit;
        for (size_t k = 1; k < count; k++) {
            left += sign * values[k - 1] <= sign * limit;
            gains[k] += binomial_fit(k_log_k, left, k) +
                        binomial_fit(k_log_k, total - left, count - k) -
                        binomial_fit(k_log_k, total, count);
        }
    }
    size_t best = (size_t)margin;
    for (size_t k = best; k + (size_t)margin <= count; k++)
        best = gains[k] > gains[best] ? k : best;
    lua_pushinteger(L, first + (lua_Integer)best);
    lua_pushnumber(L, gains[best] / LEVELS);
    return 2;
}

struct timed {
    double value, time;
};

static int by_value(const void *first, const void *second) {
    const struct timed *a = first, *b = second;
    return (a->value > b->value) - (a->value < b->value);
}

/* drift(values, first, last): Spearman's correlation of values[first..last] with their order.
 * Equal values share their mean rank, and no correction is made for that. */
static int drift(lua_State *L) {
    size_t count;
    lua_Integer first;
    const double *values = check_stretch(L, &count, &first);
    struct timed *sorted = lua_newuserdatauv(L, count * sizeof *sorted, 0);
    double size = (double)count, middle = (size - 1) / 2, sum = 0, times = 0;
    for (size_t i = 0; i < count; i++)
        sorted[i] = (struct timed){values[i], (double)i - middle};
    qsort(sorted, count, sizeof *sorted, by_value);
    for (size_t rank = 0, first_equal = 0; rank < count; rank++) {
        times += sorted[rank].time;
        if (rank + 1 == count || sorted[rank + 1].value != sorted[rank].value) {
            sum += ((double)(first_equal + rank) / 2 - middle) * times;
            first_equal = rank + 1;
            times = 0;
        }
    }
    lua_pushnumber(L, count > 1 ? sum * 12 / (size * (size * size - 1)) : 0);
    return 1;
}

/* shift(before, after): the median of all differences after[j] - before[i] (Hodges-Lehmann). */
static int shift(lua_State *L) {
    size_t before_count, after_count;
    luaL_checktype(L, 2, LUA_TTABLE);
    const double *before = check_numbers(L, 1, &before_count);
    const double *after = check_numbers(L, 2, &after_count);
    size_t count = before_count * after_count;
    luaL_argcheck(L, count > 0 && count <= (size_t)1 << 22, 2, "gives no or too many differences");
    double *differences = lua_newuserdatauv(L, count * sizeof *differences, 0);
    for (size_t i = 0; i < count; i++) {
        differences[i] = after[i % after_count] - before[i / after_count];
        luaL_argcheck(L, !isnan(differences[i]), 2, "must hold only finite numbers");
    }
    double low = select_rank(differences, count, (count - 1) / 2);
    lua_pushnumber(L, low / 2 + select_rank(differences, count, count / 2) / 2);
    return 1;
}

/* log_density(points, sample, width): at each point, the log of a long-tailed kernel estimate from
 * the sample, up to a constant. The nth point is kept from seeing the sample's nth member. */
static int log_density(lua_State *L) {
    size_t point_count, sample_count;
    double width = luaL_checknumber(L, 3);
    luaL_argcheck(L, width > 0, 3, "must be positive");
    const double *points = check_numbers(L, 1, &point_count);
    const double *sample = check_numbers(L, 2, &sample_count);
    lua_newtable(L);
    for (size_t i = 0; i < point_count; i++) {
        double sum = 0.1; /* a lone outlier must not decide everything */
        for (size_t j = 0; j < sample_count; j++) {
            double distance = (points[i] - sample[j]) / width, base = 1 + distance * distance / 3;
            sum += i == j ? 0 : 1 / (base * base);
        }
        lua_pushnumber(L, log(sum));
        lua_seti(L, -2, (lua_Integer)i + 1);
    }
    return 1;
}

int open_stats(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"ranked", ranked}, {"best_split", best_split},   {"drift", drift},
        {"shift", shift},   {"log_density", log_density}, {"step_chances", step_chances},
        {NULL, NULL}};
    luaL_newlib(L, functions);
    return 1;
}
