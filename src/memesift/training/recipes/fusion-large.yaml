# As `fusion`, on towers that take about four times the arithmetic. Sized for a GPU.
format: 1
model: fusion
seed: 0

towers:
  name: google/siglip2-large-patch16-256
  revision: 787800c8990e6f058423089178e718139608408c

starter: true  # its text encoder only: its picture prompts are for the base towers
