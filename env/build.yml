# The compiler and every library the server links.
channels: [conda-forge, nodefaults]
dependencies:
  - gxx_linux-64=15.3
  - gxx=15.3
  - sysroot_linux-64=2.28
  - cmake=4.4
  - ninja=1.13
  - ccache=4
  - mold=2
  - rocksdb=11.8
  - libarrow=25.0
  - libparquet=25.0
  - simdjson=4.6
  - libutf8proc=2
  - icu=78
  - re2=2025.11
  - quickjs=2025.09
  - croaring=4.7
  - libboost-headers=1.91
  - openssl=3
  - libcurl=8
  - cli11=2
  - libedit=3.1
  - spdlog=1
  - gperftools=2.18
  - gtest=1
  - python=3.13
  - pip
  - nodejs=22
