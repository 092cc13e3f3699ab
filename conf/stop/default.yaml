max_epochs: 1000
patience: 50
