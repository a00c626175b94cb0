# Elsevier. Copy this file to add a journal, and name the copy under `journal:` in the config.
widths_mm: [90, 140, 190]  # a figure takes the narrowest of these that holds its panels
max_height_mm: 185  # a taller figure continues on another page
font: [Arial, Helvetica, Liberation Sans, Arimo]  # the first that is installed; the last two have Arial's metrics
font_size_pt: 7
two_column: false  # true sets tables and wide figures in starred LaTeX floats
