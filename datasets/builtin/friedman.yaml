description: Friedman's first function, of five inputs and noise; the other inputs are irrelevant.
credit: Generated from J. H. Friedman's formula (1991)
task: regression
hidden: [10]
rows: 1000
inputs: 10
