# `lookaround` on a CPU: small batches, and a random one of the earlier steps stands for them all.
format: 1
agent: lookaround
task: viewgrid
model: {earlier_steps: 1}
pretrain_steps: 300
steps: 6000
batch: 16
learning_rate: 2e-3
weight_decay: 0.1
height: 128
validate_every: 500
pattern_scenes: 32
