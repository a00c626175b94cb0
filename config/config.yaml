# The comparison of Yang and Hong (2017), Section 4. The settings are our reconstruction.
# docs/study.md describes every key.

name: paper                # results go to results/<name>/
seed: 2017
replicates: 100

# Scenarios: every combination of these lists.
functions: [mexican_hat, doppler, blocks]   # files in functions/
sample_sizes: [500, 1000]
snr: [3, 7]                # sd(f) / sigma; or write `sigma: [0.1]` instead
noise: [gaussian]          # also student_t, outliers, heteroscedastic, ar1
design: [grid]             # also uniform, clustered, gapped

# Every file directly in methods/. A list may also name files in methods/optional/, and enter a
# file more than once:
#   methods: [all, {name: steps, plugin: trend_filter, options: {degree: 0}, label: Steps}]
methods: all
options: {}                # by name, as in {trend_filter: {degree: 3}, mexican_hat: {sd: 0.04}}

# Fits that only one figure or table needs. An exhibit takes the study's scenarios unless it
# names its own, and is left out if its first method is not in the study.
exhibits:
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
  sensitivity:
    replicates: 25
    methods:
      - {name: window9_power2, plugin: adaptive_pspline, options: {window: 9, power: 2}, label: "Window 9, power 2"}
      - {name: window33_power1, plugin: adaptive_pspline, options: {window: 33, power: 1}, label: "Window 33, power 1"}
      - {name: window33_power2, plugin: adaptive_pspline, options: {window: 33, power: 2}, label: "Window 33, power 2"}
      - {name: window33_power4, plugin: adaptive_pspline, options: {window: 33, power: 4}, label: "Window 33, power 4"}

# Real data. We do not know which data the paper used. Add your own CSV file like the first.
applications:
  - {name: motorcycle, file: data/motorcycle.csv, x: times, y: accel}
  - {name: ecg, dataset: ecg, x: sample, y: amplitude}

# Presentation. Changing these reruns no fit, and every other config file starts from them.
journal: elsevier          # or ieee, taylor_francis
reference: pspline         # the denominator of MSE ratios
claim: adaptive_pspline    # the method that the paper says is best
labels:
  adaptive_pspline: Adaptive P-spline
  pspline: P-spline
  smoothing_spline: Smoothing spline
  trend_filter: Trend filter
  mexican_hat: Mexican hat
  doppler: Doppler
  blocks: Blocks
  bumps: Bumps
  heavisine: HeaviSine
  sine: Sine
  gaussian: Gaussian
  student_t: Student t
  ar1: AR(1)
  motorcycle: Motorcycle
  ecg: ECG
colours: {}                # by method, as in {pspline: "#0072B2"}
