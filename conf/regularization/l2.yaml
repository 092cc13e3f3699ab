# regularization.weight=0.01 sets its strength.
name: l2
