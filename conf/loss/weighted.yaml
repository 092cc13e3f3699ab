# loss.weights=[1,5] sets the weights of the classes, which are otherwise balanced.
name: weighted
