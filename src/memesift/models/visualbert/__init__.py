"""The paper's model: VisualBERT on the regions that a detector finds in a picture."""
