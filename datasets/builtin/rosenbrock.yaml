description: Rosenbrock's function of inputs uniform in [-1, 1], without noise.
credit: Generated from H. H. Rosenbrock's formula (1960)
task: regression
hidden: [10]
rows: 10000
inputs: 10
