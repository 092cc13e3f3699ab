# cross_entropy for classification, mse for regression
name: auto
