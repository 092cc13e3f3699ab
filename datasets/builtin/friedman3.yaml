description: The phase shift of a series circuit, with noise.
credit: Generated from J. H. Friedman's formula (1991)
task: regression
hidden: [10]
rows: 1000
inputs: 4
