# `sphere` from scratch, cut down for a CPU. The default there.
format: 1
agent: sphere
task: sphere
steps: 1000
batch: 16
learning_rate: 2e-3
height: 128
averaging: 0.99
validate_every: 250
pattern_scenes: 32
