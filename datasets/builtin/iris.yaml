description: Which of three species, from four measurements of 150 flowers.
credit: E. Anderson and R. A. Fisher, as bundled with scikit-learn
task: classification
hidden: [5]
