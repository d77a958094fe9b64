# An S3 server, for the tests of a lake in object storage.
channels: [conda-forge, nodefaults]
dependencies:
  - seaweedfs=4
