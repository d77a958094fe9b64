# Clang with libFuzzer and the sanitizers' runtimes, and the symbolizer that names their reports' lines.
channels: [conda-forge, nodefaults]
dependencies:
  - clang=22
  - compiler-rt=22
  - llvm-tools=22
