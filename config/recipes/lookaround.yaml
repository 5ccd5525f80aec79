# The recipe of the shipped `lookaround` weights. Beyond the paper: augmentation, a baseline from
# a second episode of the same start, a sense of the cell reached, and nothing frozen in stage 2.
format: 1
agent: lookaround
task: viewgrid
pretrain_steps: 300
steps: 3000
batch: 64
learning_rate: 2e-3
weight_decay: 0.1
validate_every: 500
pattern_scenes: 128
