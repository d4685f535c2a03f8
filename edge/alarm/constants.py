"""Every number in the alarm that was set by hand. docs/alarm.md has the equations that they stand in.

The same numbers serve every structure. "Field" means chosen with the scorecard's structures in view.
Frequencies are shifts, 100 ln(f / f_baseline), which are per cent near enough. "sd" is a standard deviation.
"""

from kingpost.edge.durations import DAY_S, HOUR_S

# The time constants of wander with the loads, the day's weather and the season (s; their own time scales).
WANDER_S = (0.25 * HOUR_S, 8 * HOUR_S, 30 * DAY_S)
# The least wander of each mode on those scales, until the baseline has shown its own (sd, %; field).
WANDER_FLOOR = (0.15, 0.2, 0.4)
# The same on every scale for the network's log error, and the unit of all other evidence (sd; field).
OTHER_FLOOR = 0.25
# A baseline this many time constants long halves the variance of a floor (field).
CYCLES_TO_TRUST = 30
# A variance that was learnt from no whole time constant may be too small by this many times itself (field).
UNDERSTATED = 2.0
# Whatever moves the modes together, each departs from the others by this share (field).
UNEVEN = 0.5

# The structure's usual temperature, if the baseline had no thermometer (C; temperate climates).
TEMPERATE_C = 10.0
# How it wanders within a day; the season's wander is twice this (sd, C; temperate climates).
DAILY_C = 4.0
# How far the thermometer may be from it (sd, C; field).
THERMOMETER_C = 1.5
# What warming does to a frequency, until the baseline shows more (% per 10 C; Z24's modes).
SLOPE = -0.8
# What an e-fold of shaking beyond the baseline's loudest may do (sd, %; bells and earthquakes soften).
LOUD_EFFECT = 0.5
# How far off a mode may be found again after it was lost, being perhaps another peak (sd, %; field).
LOST = 1.5

# Below this reading, part of the structure may be frozen (C; Z24).
FROST_C = 2.0
# Ice outlasts the last such reading by up to this long (s; Z24).
THAW_S = 3 * DAY_S
# How far frost stiffens a structure (sd, %; Z24's modes rose by 8 to 13).
FROST_RISE = 8.0

# An observation further out than this is widened, so that a wild one counts little (sd; robust filtering).
CLIP = 1.7
# A change must show in the median of this many windows, so a brief load cannot flag (field).
PERSISTENCE = 9
# The onsets that are tested at once (enough to space five years of minutes by factors of two).
ONSETS = 20
# Real wander passes a high threshold this many times as often as a Gaussian's would (field).
HEAVY_TAILS = 25
# Evidence this strong is worth a `watch` (sd; field).
WATCH_Z = 4.5
# A classifier whose odds of damage have risen makes damage this many times as likely (Z24's unseen states).
CLASSIFIER_ODDS = 100.0
