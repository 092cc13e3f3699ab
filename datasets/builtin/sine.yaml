description: One period of a sine, without noise.
credit: Generated
task: regression
hidden: [5]
rows: 200
inputs: 1
