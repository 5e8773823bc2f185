# Libraries that bring an LLVM, a SLEEF or a BLAS of their own into the process.
channels: [conda-forge]
dependencies:
  - python=3.11
  - numba
  - pytest
  - pytorch-cpu
  - pip
  - pip: [jax==0.10.2]
