# From its first minutes, will an operation be short, middling or long? On Cholec80's videos, or else on its labels.
# Length is not difficulty: it also depends on the surgeon, on teaching and on the equipment.
scales: [length]
ablations: []
detectors: []
data:
  format: cholec80
  terms: Cholec80 (Twinanda et al. 2016); non-commercial, CC BY-NC-SA 4.0
outcomes:
  length: {kind: length, classes: 3}
split: {repeats: 4}
model: {variants: [gl_sca]}
sca_blocks: {length: 1}
