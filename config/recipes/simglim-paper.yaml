# SimGlim as published: all weights are fine-tuned, on a GPU, with a loss after every glimpse. The
# paper gives no optimiser or length, so these follow AME, its successor.
format: 1
agent: simglim
model: {rank: 0, loss: squared}
task: patches
glimpses: 37
steps: 20000
batch: 50
learning_rate: 1e-4
weight_decay: 0
averaging: 0
balance: 0
validate_every: 500
validation_scenes: 500
pattern_scenes: 0
