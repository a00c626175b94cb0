# Our smoothers against today's strongest, on harder data. Needs R; see docs/competitors.md.
#   snakemake --cores 8 --configfile config/extended.yaml

name: extended
seed: 2024
replicates: 5

functions: [mexican_hat, doppler, blocks, bumps, heavisine, sine]
sample_sizes: [256, 512, 1024]
snr: [3, 7]
noise: [gaussian, student_t, heteroscedastic, ar1]
design: [grid, uniform]

methods:
  - smooth
  - adaptive_pspline
  - pspline
  - smoothing_spline
  - trend_filter
  - trend_filter_auto
  - ruppert_carroll
  - krivobokova
  - storlie
  - free_knots
  # The universal threshold has less error on these signals than the plugin's default.
  - {name: wavelet_haar, plugin: wavelet, options: {wavelet: haar, threshold: universal}}
  - {name: wavelet_symmlet, plugin: wavelet, options: {wavelet: sym8, threshold: universal}}
  - loess
  - gaussian_process
  - r_smooth_spline
options:
  smoothing_spline: {solver: native}
  trend_filter: {solver: native}

applications:
  - {name: motorcycle, file: data/motorcycle.csv, x: times, y: accel, x_label: Time (ms), y_label: Acceleration (g)}
  - {name: nile, file: data/nile.csv, x: year, y: volume, x_label: Year, y_label: Flow (100 million m³)}

costly_analyses: true
# These have a panel for each scenario: hundreds of pages, on too few replicates to read.
skip_analyses:
  - figures/band_coverage
  - figures/band_width
  - figures/bias
  - figures/variance
  - figures/mse_boxplots
  - figures/mse_against_df
  - figures/mse_against_n
  - figures/mse_against_cpu_time
reference: smoothing_spline
claim: smooth
labels:
  trend_filter: Cubic trend filter
  trend_filter_auto: Trend filter, any degree
  wavelet_haar: TI Haar
  wavelet_symmlet: TI Symmlet 8
  loess: LOESS
  gaussian_process: Gaussian process
  r_smooth_spline: R smooth.spline
