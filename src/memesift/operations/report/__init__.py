"""The transparency report: its figures, and its forms as JSON, CSV and a page."""
