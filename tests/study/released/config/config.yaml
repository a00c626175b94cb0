name: t
seed: 7
replicates: 2
functions: [{name: wide_hat, plugin: mexican_hat, options: {area: 0.8, sd: 0.04}}]
sample_sizes: [8]
snr: [3]
noise: [gaussian, student_t, outliers, heteroscedastic, {name: ar1, options: {rho: 0.8}}]
design: [grid, gapped]
methods: [{name: mine, label: Mine}]
exhibits:
  random:
    noise: [gaussian]
    design: [uniform, clustered]
    sigma: [0.5]
    methods: [{name: wide, plugin: mine, options: {sigma: 0.2}}]
applications:
  - {name: river, file: data/river.csv, x: day, y: level, folds: 3}
