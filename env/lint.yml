# Formatters and linters for C++. Those for Python and JavaScript come from their own registries.
channels: [conda-forge, nodefaults]
dependencies:
  - clang=22
  - clang-format=22
  - clang-tools=22
