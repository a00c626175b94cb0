# The comparison of Yang and Hong (2017), Section 4. The settings are our reconstruction.
# docs/study.md describes the keys that decide the fits, and docs/results.md those of presentation.

name: paper                # results go to results/<name>/
seed: 2017
replicates: 100

# Scenarios: every combination of these lists.
functions: [mexican_hat, doppler, blocks]   # files in functions/
sample_sizes: [500, 1000]
snr: [3, 7]                # sd(f) / sigma; or write `sigma: [0.1]` instead
noise: [gaussian]          # files in noises/
design: [grid]             # files in designs/

# Every file directly in methods/. A list may also name files in methods/optional/, and enter a
# file more than once:
#   methods: [all, {name: steps, plugin: trend_filter, options: {degree: 0}, label: Steps}]
methods: all
options: {}                # by name, as in {trend_filter: {degree: 3}, mexican_hat: {sd: 0.04}}

# One conventional rule tunes all four in the simulation. On real data they use their default.
options_for:
  simulation:
    adaptive_pspline: {criterion: gcv}
    pspline: {criterion: gcv}
    smoothing_spline: {criterion: gcv}
    trend_filter: {criterion: gcv}

# Fits that only some figures and tables need. An exhibit takes the study's scenarios unless it
# names its own, and is left out if its first method is not in the study.
exhibits:
  # GCV picks the adaptive P-spline's window and power, so here it picks the filter's degree too.
  # Exhibits named fairness* are judged with the claim, and reported with the headline.
  fairness_search:
    replicates: 25
    path: false
    examples: false
    methods:
      - &any_degree
        name: trend_filter_any
        plugin: trend_filter
        options: {degree: [0, 1, 2, 3], solver: native}
        label: Trend filter with tuned degree
  # Functions on which the claim may fail.
  fairness_functions:
    replicates: 25
    path: false
    functions:
      - {name: wide_hat, plugin: mexican_hat, options: {area: 0.8, sd: 0.04}, label: Wide hat}
      - heavisine
      - bumps
    methods:
      - adaptive_pspline
      - all
      - {name: smoothing_spline, options: {solver: native}}
      - {name: trend_filter, options: {solver: native}}
      - *any_degree
  # Add your own method here, if it can take these sizes.
  timing:
    functions: [doppler]
    sample_sizes: [500, 1000, 2000, 4000, 8000]
    snr: [3]
    replicates: 5
    path: false
    examples: false
    methods:
      - adaptive_pspline
      - name: fixed_weights
        plugin: adaptive_pspline
        options: {window: 33, power: 4}
        label: "Adaptive P-spline, no search"
      - pspline
      - {name: smoothing_spline, options: {solver: native}}
      - {name: trend_filter, options: {solver: native}}
  # The adaptive P-spline at fixed settings, for a heat map.
  sensitivity:
    sample_sizes: [500]
    replicates: 10
    path: false
    examples: false
    methods:
      - plugin: adaptive_pspline
        grid: {window: [9, 17, 33, 65, 129, 257], power: [2, 4, 6, 8, 12, 16, 24, 32]}
  figure1:
    functions: [mexican_hat]
    sample_sizes: [500]
    snr: [7]
    noise: [gaussian]
    design: [grid]
    replicates: 1
    methods:
      - {name: trend_filter_15, plugin: trend_filter, options: {df: 15}, label: "Trend filter, 15 df"}
      - {name: trend_filter_20, plugin: trend_filter, options: {df: 20}, label: "Trend filter, 20 df"}
      - {name: trend_filter_40, plugin: trend_filter, options: {df: 40}, label: "Trend filter, 40 df"}
      - adaptive_pspline
  weights:
    replicates: 1
    methods: [adaptive_pspline]

# Real data. We do not know which data the paper used. Add your own CSV file like these.
applications:
  - {name: motorcycle, file: data/motorcycle.csv, x: times, y: accel, x_label: Time (ms), y_label: Acceleration (g)}
  - {name: nile, file: data/nile.csv, x: year, y: volume, x_label: Year, y_label: Flow (100 million m³)}

# Presentation. Changing these reruns no fit.
claim: adaptive_pspline    # the method that the paper says is best
measure: mse               # on which methods are compared
section:                   # what goes in section.tex, in this order; the rest goes to supplement.tex
  - figures/figure1
  - tables/mse
  - tables/verdicts
  - figures/ratios
  - figures/sensitivity
  - figures/cpu_time
  - tables/application
show: {}                   # methods, scenarios and width in mm, as in {figures/ratios: {width: 140}}

# Every other config file starts from the keys below.
journal: elsevier          # or ieee, taylor_francis
reference: pspline         # the denominator of ratios
labels:
  adaptive_pspline: Adaptive P-spline
  pspline: P-spline
  smoothing_spline: Smoothing spline
  trend_filter: Trend filter
  ruppert_carroll: Local GCV spline
  krivobokova: Local REML spline
  storlie: Pilot-weighted spline
  free_knots: Free-knot spline
  smooth: smooth()
  mexican_hat: Mexican hat
  doppler: Doppler
  blocks: Blocks
  bumps: Bumps
  heavisine: HeaviSine
  sine: Sine
  gaussian: Gaussian
  student_t: Student t
  heteroscedastic: Uneven
  ar1: AR(1)
  poisson: Poisson
  bernoulli: Bernoulli
  motorcycle: Motorcycle
  nile: Nile
  ecg: ECG
math_labels: {}            # as in {trend_filter: '$\ell_1$ trend filter'}
phrases: [the sine, motorcycle]   # labels as they should read in a sentence, where our guess is off
colours: {}                # by method, as in {pspline: "#0072B2"}
