"""The one training loop: stopping rules, best weights and history."""
