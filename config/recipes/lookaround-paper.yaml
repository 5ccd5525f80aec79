# "Learning to Look Around" as published, at the scale of the full SUN360. The optimiser's settings,
# which the paper does not give, are those of its authors' follow-up code.
format: 1
agent: lookaround
task: viewgrid
model:
  dead_reckoning: false
  rollouts: 1
  entropy_bonus: 1e-4
pretrain_steps: 100000
steps: 200000
frozen: [sense, fuse, decoder]
batch: 32
learning_rate: 1e-4
schedule: constant
weight_decay: 0
gradient_norm: 10
averaging: 0
augment: 0
balance: 0
validate_every: 2000
pattern_scenes: 128
