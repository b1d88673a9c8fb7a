"""The default model: frozen picture and text encoders, the starter's score, and a small head that corrects it."""
