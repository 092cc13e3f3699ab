description: Whether an odd number of bits is set. Patterns recur, so test rows repeat training rows.
credit: Generated
task: classification
hidden: [12]
rows: 1000
inputs: 6
