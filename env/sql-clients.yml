# FreeTDS with its ODBC driver, and Go, for the tests that use real SQL Server clients.
channels: [conda-forge, nodefaults]
dependencies:
  - freetds=1.5
  - go-nocgo=1.26
