"""The default model: frozen picture and text encoders, the starter's judgement, and a small head that corrects it."""
