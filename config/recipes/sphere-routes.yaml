# Adds the part for routes to any `sphere`, with --init: minutes on a CPU. Stops stay as they were.
format: 1
agent: sphere
model: {strips: true}
task: seconds
frozen: [network, forecast]
steps: 1000
batch: 4
learning_rate: 1e-2
weight_decay: 0
augment: 0.5
height: 128
balance: 0.8
averaging: 0.99
validate_every: 1000
validation_scenes: 36
pattern_scenes: 0
