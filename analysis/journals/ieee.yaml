# IEEE transactions. The keys are explained in elsevier.yaml.
widths_mm: [88.9, 182]
max_height_mm: 185
font: [Times New Roman, Times, Liberation Serif, Tinos]
font_size_pt: 9
two_column: true
