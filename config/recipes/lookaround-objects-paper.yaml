# "Learning to Look Around" as published, on ModelNet-40: the classes of ModelNet-10 are only tested.
format: 1
agent: lookaround
task: objects
model:
  subject: object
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
pattern_scenes: 0
unseen_classes: [bathtub, bed, chair, desk, dresser, monitor, night_stand, sofa, table, toilet]
