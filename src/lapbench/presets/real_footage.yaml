# Laid under any preset whose data is not the phantom, which is shorter and smaller than an operation.
detectors: [dinov2]
frames: {size: 224, window_s: 60}
backbone: {grid: 4, batch: 8}
detector:
  yolo11n: {imgsz: 320, epochs: 40, lr: 0.002, scale: 0.5, flipud: 0.5, mosaic: 1.0}
detect: {fps: 2, conf: 0.03}
tracker:
  unitrack: {side: 320}
tuning:
  ports: {min_score: [0.15, 0.25, 0.35]}
  botsort: {high_score: [0.15, 0.3, 0.5], buffer_s: [3, 60], match_limit: [0.8, 0.95]}
  bytetrack: {high_score: [0.15, 0.3, 0.5], buffer_s: [3, 60], match_limit: [0.8, 0.95]}
  unitrack: {high_score: [0.15, 0.3, 0.5], buffer_s: [3, 60], motion: [true, false]}
  one_per_class: {high_score: [0.15, 0.3, 0.5]}
  left_to_right: {high_score: [0.15, 0.3, 0.5]}
