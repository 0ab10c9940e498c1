# The difficulty benchmark with repeated cross-validation and several seeds.
seeds: [0, 1]
split: {repeats: 2}
