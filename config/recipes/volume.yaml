# The recipe of the shipped `volume` weights.
format: 1
agent: volume
task: objects
solids: true
steps: 2800
batch: 8
optimiser: muon
learning_rate: 4e-3
weight_decay: 0.03
averaging: 0.99
augment: 0
validate_every: 2800
validation_scenes: 8
pattern_scenes: 0
