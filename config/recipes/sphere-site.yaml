# Fine-tunes `sphere` on sweeps of one site, in minutes on a CPU. The default with --init.
# It is gentle, since the network soon learns a few spots by heart and then plans worse.
format: 1
agent: sphere
task: sphere
steps: 150
batch: 8
learning_rate: 1e-4
augment: 0.5
height: 128
averaging: 0.99
validate_every: 25
pattern_scenes: 0
