# m2cai16-tool-locations: real stills with boxes, and no grades.
phantoms: []
downloads: [m2cai16]
scales: []
download:
  m2cai16:
    url: https://github.com/ajin12/tooldetection
    commit: 235939bb298b4f877f3134eaf42f33032cbc07d1
    folder: m2cai16-tool-locations
data:
  folder: work/download/m2cai16
  format: m2cai16
# v02, v06, v07 and v08 hold all seven tools, so each part gets at least one of them.
holdout:
  val: [v07]
  test: [v02, v08]
detector:
  yolo11n: {imgsz: 320, epochs: 40, lr: 0.002, scale: 0.5, flipud: 0.5, mosaic: 1.0}
tracker:
  botsort: {buffer_s: 3}
  bytetrack: {buffer_s: 3}
  unitrack: {buffer_s: 3, motion: false, side: 640}
