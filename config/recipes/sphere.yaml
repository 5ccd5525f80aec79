# The recipe of the shipped `sphere` weights: minutes on a GPU.
format: 1
agent: sphere
task: sphere
steps: 7000
batch: 192
learning_rate: 2e-3
weight_decay: 0.1
augment: 1.1
height: 128
averaging: 0.998
validate_every: 500
pattern_scenes: 480
