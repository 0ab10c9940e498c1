# The APM paper's Table 2: a detector trained on m2cai16, as it is, on Cholec80-Boxes. Set its path below.
scales: []
data: {format: cholec80_boxes, terms: Cholec80-Boxes; see its licence}
holdout: {val: 0.2, test: 0.8}
detector:
  dinov2: {weights: ../real/models/detectors/dinov2/operation.pt, epochs: 0}
