# mgcv's adaptive smooth takes seconds a fit with a fair basis, so it has this smaller study.
#   snakemake --cores 8 --configfile config/extended_mgcv.yaml
# Its draws are the first of the same scenarios in extended.yaml.

name: extended_mgcv
seed: 2024
replicates: 5

functions: [mexican_hat, doppler, blocks, bumps, heavisine, sine]
sample_sizes: [256]
snr: [3, 7]

methods:
  - smooth
  - adaptive_pspline
  - smoothing_spline
  - ruppert_carroll
  - krivobokova
  - storlie
  - free_knots
  - mgcv_adaptive
options:
  smoothing_spline: {solver: native}

reference: mgcv_adaptive
claim: smooth
labels:
  mgcv_adaptive: mgcv adaptive
