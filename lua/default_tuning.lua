-- The constants of bench's methods, which hold for every row. Those that a rule can set for some rows are in
-- default_rules.lua. After a change here, `./dev speed calibration steps imported` shows what it did.
return {
  judge = {
    runs_with_peak_memory = 0.9, -- the share that must have it, or else peak_rss stands for it
    runs_for_robust_spread = 5,
    runs_behind_an_error = 30, -- assumed where a harness gives only a value and its error
    vague_factor = 2, -- an interval that allows for this factor says nothing
  },

  stopping = {
    max_runs = 200,
    budget = 30, -- seconds for a case
    fast = 4, -- --fast divides those two by this
    min_runs = 3, -- for a case that is too slow for its budget
    few_pairs = 5, -- for such a case, if it is still undecided
    -- A case with the default budget may take this many times as long, and up to this many pairs, while it
    -- looks worse or a large change is still possible.
    overtime = 10,
    overtime_pairs = 30,
    -- No time is cleared in fewer pairs, while the budget lasts. These miss a stall of one run in ten in 1.5% of
    -- the cases, and in 0.2% of the confirmations.
    pairs_to_clear = 40,
    pairs_to_refute = 60,
    beyond_stalls = math.log(2), -- an improvement that needs no such wait
    cheap_pair = 0.1, -- seconds. Such pairs cost less than a case's start, so screening never saves on them
    runs_alone = 10, -- with nothing to compare with, a rough level is enough
    confirmation_times = 2, -- the pairs and the time of the first measurement
    runs_to_settle = 20, -- the fewest that a first measurement counts as, for that
    precision_over_change = 3, -- `precision` ends no row whose change is within this factor of it
  },

  time_limit = {
    margin = 0.02, -- the share that is kept for storing and telling, beside these seconds for each case:
    margin_for_a_case = 0.004,
    screened_from = 20, -- cases, where there is no limit
    screening_pairs = 5,
    -- Shares of the time that is left.
    screening = 0.6, -- which the cases divide among them
    last_screening = 0.85, -- after which no case is begun, so that the worst can be confirmed
    patience = 0.03, -- for a case's warm-up, or else this many times its part of the screening:
    patience_in_shares = 4,
    one_step = 0.25, -- for a case's next pairs, at most
    one_confirmation = 0.5,
    undecided = 0.7, -- for the cases that the default budget has not decided
    one_footprint = 0.15, -- for its first run, at most
    learning = 0.1, -- for footprints, and this many times the cost of each one that spared a case:
    learning_reward = 2,
    -- A case gets this many times as much time for each threshold by which it looks worse, up to so many.
    urgency = 4,
    most_thresholds = 3,
    if_better = 1 / 3, -- what a threshold in the other direction counts for
    batch = 0.2, -- the share of the open cases that get their next pairs before all are ranked again
  },

  try = {
    budget = 10, -- seconds for a case, unless the recipe or a flag says how long to measure
    fewest_rounds = 5, -- before the first look
  },

  selection = {
    most_skips = 50, -- runs in a row, after which a case is measured all the same
    audited = 0.1, -- the share of the skipped cases that spare time may go to
    spare = 0.5, -- the share of the time limit that must be left for that
  },

  sharing = {
    one_core = 1.05, -- the most that a duet's workload may keep busy
    sides_on_a_core = 3, -- as `bench try` has
    -- Shares of a run's time.
    parallel = 0.1, -- in which several of its threads can run, as in a wrapper script
    idle_in_a_duet = 0.02, -- in which none can
    idle_in_slices = 0.05,
    waited_in_slices = 0.1, -- by which its turns are drawn out, since it is waiting at their ends
    memory = 0.8, -- the share of what is available that the sides may need together
    -- Seconds.
    shortest_sliced = 0.15,
    shortest_turn = 0.02,
    longest_turn = 0.1,
    turns = 16, -- of a run, as far as those two allow
  },

  stalls = {
    factors = { 1.5, 2.5, 4 }, -- by which a run is slower than its partner
    bet = 0.95, -- the share of such pairs that fall on a side that stalls
    of_a_large_change = 0.5, -- what they must add to the mean
    fewest_to_doubt = 2, -- from this many, a row cannot be called unchanged
    least_freedom = 10, -- degrees, for the interval of their number
  },

  gaps = {
    most_tries = 3, -- before one is told
    most_filled = 100, -- commits; a run over many commits compares only the ends of a longer gap
    budget = 3600, -- seconds after which a run begins on no further gap
  },

  drift = { fewest_cases = 5, usual_quantile = 0.75 },

  crowd = {
    fewest_for_spread = 10, -- rows
    freedom_of_a_row = 0.37, -- a robust deviation is worth this share of its values
    beyond_a_processor = math.log(2), -- by which a row must pass the others, if the sides ran on different CPUs
  },

  sign = {
    -- Of the allowed chance of error, this much may go on the earliest looks, and this much is spread evenly
    -- up to the last pair. The rest is a margin.
    early_share = 0.2,
    later_share = 0.6,
    fewest_for_t = 3, -- pairs
    looks_of_t = 4, -- as many independent ones as those after the third to the ninth pair are worth
    -- A machine that flips between two speeds can make 3, 4, 5, 6 or more plain pairs agree by luck. So their
    -- interval reaches this many deviations of the sides' own runs, up to what such luck can do.
    deviations = { 40, 20, 8, 5, 3 },
    most_luck = { 0.6, 0.6, 0.21, 0.144, 0.1 },
    -- No noise makes one side this many times as slow in every pair, and that many in most.
    plain_in_each = 2,
    plain_in_most = 5,
  },

  -- A change must pass the least of these multiples: of the largest move the other way, of the usual move,
  -- and of its own runs' spread. They were chosen on two of the recorded traces, gzip and sort.
  welch = { opposite = 1.1, usual = 3, spreads = 20 },

  history = {
    cap = 2.5, -- deviations that one move counts as, at most
    -- Neighbouring moves share a value, so they are worth fewer degrees of freedom. That tells below this chance.
    freedom_of_a_move = 0.7,
    far_tail = 0.009,
    near = 0.25, -- of the change: a value as near to a level is at that level
  },

  quantile = { runs_beyond = 10 },

  levels = {
    worth_a_look = 2, -- a gain in log-likelihood
    plain = 10, -- a step of this many deviations needs only a few values on each side
    window = 100, -- values on each side that a step is sized by
    errors_of_a_size = 3, -- by which the size of a step is in doubt, besides one deviation for drift
    enough = 40, -- values to learn the shape of their noise from
    -- A step counts if it has the first chance within so many commits, or the second within so many.
    near = 3,
    chance_near = 0.65,
    far = 12,
    chance_far = 0.95,
    least_chance = 0.01, -- of the commit at which it is placed
    sure = 0.9, -- a chance from which the commits around a step can hold another
    as_likely = 20, -- a commit that is less likely by under this factor is named too
    -- The model of the noise, in deviations.
    fineness = 16,
    most_levels = 400,
    widths = { 0.5, 0.25, 0.15, 0.1 }, -- that smooth the residuals, in one round after the other
    values_for_width = 200, -- with fewer, they are wider
    least_jump = 0.3,
    jump_reach = 16,
    outlier_density = 0.003,
    -- Creep.
    cost_of_a_step = 1.5, -- against a slope that fits as well
    fewest_for_creep = 8,
    creep_correlation = 0.95, -- or else so many standard errors:
    creep_errors = 4.5,
    creep_thresholds = 2, -- its size
  },

  findings = {
    -- So many of the series with one unit must move at once for the environment to get the blame.
    environment_share = 0.8,
    environment_series = 3,
    -- Shares of a move's size.
    doubt_of_a_step = 1 / 4, -- at most
    most_doubt_of_a_fix = 1 / 3,
    most_left_by_a_fix = 1 / 2,
    reach_of_a_revert = 50, -- results. A step that matches one from further back does so by chance
    absences = 3, -- times its longest pause so far, after which an imported benchmark counts as removed
    half_life = 180, -- days, in which a finding's claim to the top of the list halves
    largest = math.log(10), -- beyond this size, that claim grows no more
  },

  bisect = {
    alpha = 0.01,
    attempts = 3,
    more_effort = 4, -- times the usual, for a step that the usual leaves undecided
  },

  explain = { alpha = 0.02 }, -- that any function is named although none has changed
}
