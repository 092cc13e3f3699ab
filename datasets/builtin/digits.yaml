description: Which digit, from 1,797 handwritten images of 8 x 8 pixels.
credit: E. Alpaydin and C. Kaynak (UCI), as bundled with scikit-learn
task: classification
hidden: [16]
