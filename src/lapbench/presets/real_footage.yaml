# Laid under any preset whose data is not the phantom, which is shorter and smaller than an operation.
frames: {size: 224, window_s: 60}
backbone: {grid: 4}
detector:
  yolo11n: {imgsz: 320, epochs: 40}
tracker:
  unitrack: {side: 640}
