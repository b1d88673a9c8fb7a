"""Fine-tunes VisualBERT."""
