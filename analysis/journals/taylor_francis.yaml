# Taylor & Francis. The keys are explained in elsevier.yaml.
widths_mm: [165]
max_height_mm: 185
font: STIXGeneral
font_size_pt: 9
two_column: false
