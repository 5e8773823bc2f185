# diffBloch needs a newer Python than Debian 12 has.
channels: [conda-forge]
dependencies:
  - python=3.13
  - pytorch-cpu=2.14.1
  - pip
  - pip: [diffbloch==0.2.0rc1]
