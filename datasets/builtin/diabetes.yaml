description: The disease's progress after a year, from ten measurements of 442 patients.
credit: B. Efron, T. Hastie, I. Johnstone and R. Tibshirani, as bundled with scikit-learn
task: regression
hidden: [5]
