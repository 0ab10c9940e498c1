# CholecTrack20's published protocol: its split, its labels at 1 frame a second, and all three kinds of identity.
scales: []
data: {format: cholectrack20, terms: CholecTrack20; see its licence}
holdout: {val: published, test: published}
detect: {fps: 1}
runs: {min_frames: null}
detector:
  dinov2: {imgsz: 448, epochs: 30, batch: 32}
