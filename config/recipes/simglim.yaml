# Low-rank updates and the glimpse module, from random patches: 25 minutes on two cores.
# The first stage of the shipped `simglim` weights.
format: 1
agent: simglim
model: {rank: 24, loss: distance, graded: 0.003, greed: 2}
task: patches
policy: random
glimpses: 37
steps: 640
frozen: [autoencoder.embed]
batch: 8
learning_rate: 2e-4
weight_decay: 0
averaging: 0.98
validate_every: 10000
validation_scenes: 30
pattern_scenes: 0
