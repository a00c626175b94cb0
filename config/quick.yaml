# A study of a few seconds, to try a set-up or a new method:
#   snakemake --cores 2 --configfile config/quick.yaml
# Only the labels, phrases, colours, journal and reference come from config.yaml.

name: quick
seed: 2017
replicates: 10
functions: [mexican_hat, doppler, blocks]
sample_sizes: [200]
snr: [5]
methods: all
claim: adaptive_pspline
