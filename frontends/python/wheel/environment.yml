# The toolchain and the libraries of the wheel, which are built for an older glibc than Debian's.
channels: [conda-forge]
dependencies:
  - sysroot_linux-64=2.28
  - gxx_impl_linux-64=14
  - cmake<4
  - ninja
  - pkg-config
  - llvmdev=19.1
  - sleef=3.9
  - openblas=0.3=pthreads*
  - cli11=2
  - eigen=3.4
  - fmt=9.1
  - gemmi=0.5
  - libboost-headers
  - nlohmann_json=3
  - tomlplusplus=3
  - xxhash
  - yaml-cpp-static=0.8
  - cairo
  - font-ttf-dejavu-sans-mono
  - giflib=5
  - libiconv
  - libzip
  # Later builds of these two load shared libraries in C++, which need a newer libstdc++ than such systems have.
  - libnetcdf=4.9.0=nompi*_100
  - libcurl<8.15
  # Only pkg-config and LLVM's CMake files ask for these.
  - expat
  - freetype
  - liblzma-devel
  - xorg-xorgproto
  - zlib
