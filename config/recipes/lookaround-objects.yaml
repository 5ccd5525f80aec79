# The recipe of the shipped `lookaround-objects` weights, for a wrist and for a turntable.
format: 1
agent: lookaround
task: objects
model:
  subject: object
pretrain_steps: 300
steps: 3000
batch: 64
learning_rate: 1e-3
weight_decay: 0.1
upside_down: true
turntable: 0.25
validate_every: 500
pattern_scenes: 0
