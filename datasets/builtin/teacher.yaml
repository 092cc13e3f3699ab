description: A fixed random network of eight tanh units, with a little noise, for any number of inputs.
credit: Generated
task: regression
hidden: [16]
rows: 2000
inputs: 10
