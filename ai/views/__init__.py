"""Windows and reports."""
