description: Benign or malignant, from 30 measurements of cell nuclei in 569 breast biopsies.
credit: W. H. Wolberg, W. N. Street and O. L. Mangasarian (UCI), as bundled with scikit-learn
task: classification
hidden: [10]
