description: Which of three cultivars, from 13 chemical measurements of 178 wines.
credit: M. Forina and others (UCI), as bundled with scikit-learn
task: classification
hidden: [8]
