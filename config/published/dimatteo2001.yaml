# The simulation of DiMatteo, Genovese and Kass (2001), Biometrika 88, 1055-1071.
#   snakemake --cores 8 --configfile config/published/dimatteo2001.yaml
# tables/published sets their Table 1, which is in dimatteo2001.csv, beside our results.

name: dimatteo2001
seed: 2001
replicates: 200   # the paper has 10
design: [endpoints]
path: false

scenarios:
  - name: example1
    label: Example 1
    function:
      name: smooth_spline
      plugin: natural_spline
      options: {knots: [0.2, 0.6, 0.7], coefficients: [20, 4, 6, 11, 6]}
    n: 101
    sigma: 0.9
  - {name: example2, label: Example 2, function: sine_peak, domain: [-2, 2], n: 101, sigma: 0.3}
  - name: example3
    label: Example 3
    function:
      name: broken_spline
      plugin: natural_spline
      options: {knots: [0.4, 0.4, 0.4, 0.4, 0.7], coefficients: [2, -5, 5, 2, -3, -1, 2]}
    n: 201
    sigma: 0.55

methods:
  - {name: smoothing_spline, options: {solver: native}}
  - adaptive_pspline
  - smooth
  - free_knots
  - ruppert_carroll
  - krivobokova
  - storlie

reference: smoothing_spline
section: [tables/published]
labels: {smooth_spline: Smooth spline, sine_peak: Sine with a peak, broken_spline: Spline with a jump}
