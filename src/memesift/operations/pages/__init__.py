"""What the self-contained HTML pages share: their style sheet, their template engine and the look of their plots."""
