# Fine-tunes `sphere` on sweeps of one site, in minutes on a CPU. The default with --init.
format: 1
agent: sphere
task: sphere
steps: 400
batch: 16
learning_rate: 5e-4
augment: 0.3
height: 128
averaging: 0.99
validate_every: 100
pattern_scenes: 0
