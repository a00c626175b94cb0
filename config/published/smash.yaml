# Part of the simulations of Xing, Carbonetto and Stephens (2021), Journal of Machine Learning
# Research 22(93), whose method is SMASH: three signals under five variance functions, and counts.
#   snakemake --cores 8 --configfile config/published/smash.yaml
# tables/published sets their results, which are in smash.csv, beside ours.

name: smash
seed: 2021
replicates: 100
sample_sizes: [1024]
design: [right_grid]
measures: [relative_error]
path: false

scenarios:
  - snr: 3
    function:
      - {name: smash_doppler, label: Doppler, plugin: smash_signal,
         options: {shape: doppler, base: 0.2, gain: 0.6}}
      - {name: smash_blocks, label: Blocks, plugin: smash_signal,
         options: {shape: blocks, base: 0.2, gain: 0.6}}
      - {name: smash_bumps, label: Bumps, plugin: smash_signal,
         options: {shape: bumps, base: 0.2, gain: 0.2}}
    noise:
      - gaussian
      - {name: triple_exponential, label: Triple-exponential, plugin: variance_function,
         options: {function: smash_variance, options: {shape: triple_exponential}, match: sd}}
      - {name: doppler_variance, label: Doppler-shaped, plugin: variance_function,
         options: {function: smash_variance, options: {shape: doppler}, match: sd}}
      - {name: bumps_variance, label: Bumps-shaped, plugin: variance_function,
         options: {function: smash_variance, options: {shape: bumps}, match: sd}}
      - {name: blocks_variance, label: Blocks-shaped, plugin: variance_function,
         options: {function: smash_variance, options: {shape: clipped_blocks}, match: sd}}
  # The means are 0.01 + g, 1/8 + 8 g / 3 and 1/128 + 128 g / 3, where g runs from 0 to 3.
  - noise: poisson
    function:
      - {name: heavisine_low, label: HeaviSine up to 3, plugin: smash_signal,
         options: {shape: heavisine, base: 0.01, gain: 1}}
      - {name: blocks_low, label: Clipped blocks up to 3, plugin: smash_signal,
         options: {shape: clipped_blocks, base: 0.01, gain: 1}}
      - {name: bumps_low, label: Bumps up to 3, plugin: smash_signal,
         options: {shape: bumps, base: 0.01, gain: 1}}
      - {name: heavisine_middle, label: HeaviSine up to 8, plugin: smash_signal,
         options: {shape: heavisine, base: 0.125, gain: 2.6666666667}}
      - {name: blocks_middle, label: Clipped blocks up to 8, plugin: smash_signal,
         options: {shape: clipped_blocks, base: 0.125, gain: 2.6666666667}}
      - {name: bumps_middle, label: Bumps up to 8, plugin: smash_signal,
         options: {shape: bumps, base: 0.125, gain: 2.6666666667}}
      - {name: heavisine_high, label: HeaviSine up to 128, plugin: smash_signal,
         options: {shape: heavisine, base: 0.0078125, gain: 42.666666667}}
      - {name: blocks_high, label: Clipped blocks up to 128, plugin: smash_signal,
         options: {shape: clipped_blocks, base: 0.0078125, gain: 42.666666667}}
      - {name: bumps_high, label: Bumps up to 128, plugin: smash_signal,
         options: {shape: bumps, base: 0.0078125, gain: 42.666666667}}

methods:
  - {name: smoothing_spline, options: {solver: native}}
  - adaptive_pspline
  - smooth
  - {name: wavelet, label: TI Symmlet 8}
  - free_knots
  - ruppert_carroll
  - krivobokova
  - storlie

# The other methods have no model for counts, and fit them by least squares.
options_for:
  poisson:
    smoothing_spline: {family: poisson}
    adaptive_pspline: {family: poisson}
    smooth: {family: poisson}

measure: relative_error
reference: smoothing_spline
section: [tables/published]
