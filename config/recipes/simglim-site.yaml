# Goes on from --init, with the patches that the agent chooses itself. The second stage of the
# shipped `simglim` weights.
format: 1
agent: simglim
model: {graded: 0.03, greed: 3}
task: patches
glimpses: 37
steps: 80
frozen: [autoencoder.embed]
batch: 8
learning_rate: 7e-5
weight_decay: 0
averaging: 0.98
validate_every: 1000
validation_scenes: 100
pattern_scenes: 0
