/* bench.host.stats.step_chances: a hidden Markov model of a series. Its level stays, or jumps to
 * any other on a grid, and each value is that level plus noise of a shape that is learned from the
 * series. */
#include "host.h"

#include <math.h>

enum {
    REACH = 192,
    MOST_CELLS = 1 << 23
}; /* grid steps on each side of a level; values by levels */

struct model {
    size_t count, levels, gap;
    double chance, floor;
    const double *values, *residuals; /* in grid steps */
    double kernel[4 * REACH + 1], density[2 * REACH + 1];
};

static long offset_of(double distance) {
    return lround(fmax(-REACH, fmin(REACH, distance)));
}

static void learn_noise(struct model *model, double width) {
    double counts[2 * REACH + 1] = {0};
    for (long at = -2L * REACH; at <= 2L * REACH; at++) {
        double base = 1 + (double)(at * at) / (3 * width * width);
        model->kernel[at + 2L * REACH] = 1 / (base * base * width * (double)model->count);
    }
    for (size_t i = 0; i < model->count; i++)
        counts[offset_of(model->residuals[i]) + REACH]++;
    for (long at = 0; at <= 2L * REACH; at++) {
        model->density[at] = 0;
        for (long other = 0; other <= 2L * REACH; other++)
            model->density[at] += counts[other] * model->kernel[at - other + 2L * REACH];
    }
}

/* How well each level explains a value, which is kept from seeing its own residual. */
static void fit_value(const struct model *model, size_t index, double *fits) {
    long own = offset_of(model->residuals[index]);
    long place = lround(fmax(-1e9, fmin(1e9, model->values[index])));
    for (size_t level = 0; level < model->levels; level++) {
        long at = place - (long)level;
        double fit = at <= -REACH || at >= REACH
                         ? 0
                         : model->density[at + REACH] - model->kernel[at - own + 2L * REACH];
        fits[level] = (fit > 0 ? fit : 0) + model->floor;
    }
}

/* For each level, the weight that jumps bring it from all those that are not right beside it. */
static void add_up_jumps(const struct model *model, const double *weights, double *sums,
                         double *jumps) {
    size_t levels = model->levels, gap = model->gap;
    sums[0] = 0;
    for (size_t level = 0; level < levels; level++)
        sums[level + 1] = sums[level] + weights[level];
    for (size_t level = 0; level < levels; level++) {
        double below = sums[level >= gap ? level - gap + 1 : 0];
        jumps[level] = model->chance *
                       (below + sums[levels] - sums[level + gap < levels ? level + gap : levels]);
    }
}

static void normalize(double *weights, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += weights[i];
    for (size_t i = 0; i < count; i++)
        weights[i] = weights[i] / sum + 1e-200; /* no level is ever ruled out for good */
}

static double number_field(lua_State *L, const char *name, double least, double most) {
    lua_getfield(L, 3, name);
    double value = lua_tonumber(L, -1);
    if (!lua_isnumber(L, -1) || !(value >= least && value <= most))
        luaL_error(L, "%s must be a number from %f to %f", name, least, most);
    lua_pop(L, 1);
    return value;
}

/* step_chances(values, residuals, { levels, width, gap, chance, floor }): for each value, the
 * chance that a new level begins there, and its likeliest level. The levels are 0 to levels - 1. */
int step_chances(lua_State *L) {
    struct model model;
    size_t residual_count;
    luaL_checktype(L, 3, LUA_TTABLE);
    model.values = check_numbers(L, 1, &model.count);
    model.residuals = check_numbers(L, 2, &residual_count);
    size_t count = model.count, levels = model.levels = (size_t)number_field(L, "levels", 1, 4096);
    luaL_argcheck(L, count > 0 && count == residual_count && count <= MOST_CELLS / levels, 2,
                  "must be as many as the values, and not too many");
    model.gap = (size_t)number_field(L, "gap", 1, 4096);
    model.chance = number_field(L, "chance", 0, 1);
    model.floor = number_field(L, "floor", 1e-12, 1);
    learn_noise(&model, number_field(L, "width", 0.1, 1e6));
    double *forward = lua_newuserdatauv(L, ((count + 4) * levels + 1) * sizeof *forward, 0);
    double *backward = forward + count * levels, *fits = backward + levels, *jumps = fits + levels;
    double *sums = jumps + levels;
    for (size_t i = 0; i < count; i++) {
        double *now = forward + i * levels;
        fit_value(&model, i, now);
        if (i > 0) {
            const double *before = now - levels;
            add_up_jumps(&model, before, sums, jumps);
            for (size_t level = 0; level < levels; level++)
                now[level] *= before[level] + jumps[level];
        }
        normalize(now, levels);
    }
    for (size_t level = 0; level < levels; level++)
        backward[level] = 1;
    lua_createtable(L, (int)count, 0);
    lua_createtable(L, (int)count, 0);
    for (size_t i = count; i-- > 0;) {
        const double *now = forward + i * levels;
        size_t best = 0;
        fit_value(&model, i, fits);
        for (size_t level = 0; level < levels; level++) {
            best = now[level] * backward[level] > now[best] * backward[best] ? level : best;
            fits[level] *= backward[level];
        }
        add_up_jumps(&model, fits, sums, jumps);
        double jumped = 0, all = 1e-300;
        for (size_t level = 0; level < levels; level++) {
            double before = i > 0 ? forward[(i - 1) * levels + level] : 0;
            backward[level] = fits[level] + jumps[level];
            jumped += before * jumps[level];
            all += before * backward[level];
        }
        normalize(backward, levels);
        lua_pushnumber(L, jumped / all);
        lua_seti(L, -3, (lua_Integer)i + 1);
        lua_pushinteger(L, (lua_Integer)best);
        lua_seti(L, -2, (lua_Integer)i + 1);
    }
    return 2;
}
