# CholecTrack20's published protocol: its split, tracking at 25 frames a second, scores on its labels at 1 frame a
# second with boxes matched within each class, and all three kinds of identity.
scales: []
data: {format: cholectrack20, terms: CholecTrack20; see its licence}
holdout: {val: published, test: published}
detect: {fps: 25}
runs: {min_frames: null}
tracking: {rates: [25, 1], match_within_class: true}
detector:
  dinov2: {imgsz: 448, epochs: 30, batch: 32}
