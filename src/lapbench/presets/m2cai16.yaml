# m2cai16-tool-locations: real stills with boxes, and no grades.
phantoms: []
downloads: [m2cai16]
scales: []
holdouts: [operation, frame]
download:
  m2cai16:
    url: https://github.com/ajin12/tooldetection
    commit: 235939bb298b4f877f3134eaf42f33032cbc07d1
    folder: m2cai16-tool-locations
data:
  folder: work/download/m2cai16
  format: m2cai16
  terms: Jin et al. 2018, on Cholec80 (Twinanda et al. 2016); non-commercial, CC BY-NC-SA 4.0
# Only v02, v06, v07 and v08 hold all seven tools: two of them train, and two test.
holdout:
  val: [v09]
  test: [v02, v08]
