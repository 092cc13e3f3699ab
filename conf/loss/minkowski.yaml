# loss.p=1.2 sets the exponent.
name: minkowski
