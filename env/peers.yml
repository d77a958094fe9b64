# The servers that the benchmark compares Parallax with.
channels: [conda-forge, nodefaults]
dependencies:
  - postgresql=18
  - mongodb=8.3
  - mongo-tools
