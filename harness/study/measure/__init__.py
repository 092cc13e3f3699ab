"""One run's error, time and memory. Imports no pandas, so that workers start fast."""
