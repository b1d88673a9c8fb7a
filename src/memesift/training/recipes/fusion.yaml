# The default: SigLIP 2's frozen towers and a small head, on top of the starter. Trains and serves on a CPU.
format: 1
model: fusion
seed: 0

towers:
  name: google/siglip2-base-patch16-224
  revision: 75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2

starter: true
