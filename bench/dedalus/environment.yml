channels: [conda-forge]
dependencies:
  - python=3.12
  - dedalus=3.0.5
