"""What each report holds, as a document."""
