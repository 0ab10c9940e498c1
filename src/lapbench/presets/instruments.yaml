# The real detector, from whichever of three public sets the data folder holds. With no --data, the first two are fetched.
phantoms: []
downloads: [instruments]
scales: []
holdouts: [operation]
download:
  instruments:
    - url: https://github.com/ajin12/tooldetection
      commit: 235939bb298b4f877f3134eaf42f33032cbc07d1
      folder: m2cai16-tool-locations
    - archive: https://s3.unistra.fr/camma_public/datasets/endoscapes/endoscapes.zip
      folder: endoscapes
      members: [train_seg/*.jpg, val_seg/*.jpg, semseg/*.png]
data:
  folder: work/download/instruments
  terms: m2cai16-tool-locations, Endoscapes and Cholec80; non-commercial, CC BY-NC-SA 4.0
  sources:
    m2cai16:
      folder: m2cai16-tool-locations
      format: m2cai16
      site: strasbourg
      labels: [boxes]
      terms: Jin et al. 2018, on Cholec80 (Twinanda et al. 2016); non-commercial, CC BY-NC-SA 4.0
      optional: true
    endoscapes:
      folder: endoscapes
      format: endoscapes
      site: strasbourg
      labels: [masks]
      terms: Endoscapes (Murali et al. 2023); non-commercial, CC BY-NC-SA 4.0
      optional: true
    roboflow:
      folder: cholec80-roboflow
      format: cholec80_roboflow
      site: strasbourg
      labels: [boxes]
      terms: labels by daad-mobility/cholec80, CC BY 4.0, on Cholec80 (Twinanda et al. 2016); non-commercial, CC BY-NC-SA 4.0
      optional: true
# Only v02, v06, v07 and v08 hold all seven tools: two of them train, and two test.
# The Roboflow labels are too rough to test on. Endoscapes' published test operations, if present, must not train.
holdout:
  val: [m2cai16/v09, roboflow/video09, endoscapes/endoscapes_010, endoscapes/endoscapes_057, endoscapes/endoscapes_100]
  test: [m2cai16/v02, m2cai16/v08, endoscapes/val, endoscapes/test]
