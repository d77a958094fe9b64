# For the tests that use Microsoft's Java SDK.
channels: [conda-forge, nodefaults]
dependencies:
  - openjdk=21
  - maven=3.9
