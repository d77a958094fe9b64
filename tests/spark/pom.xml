<!-- Only lists the jars that Spark needs to read Delta tables. -->
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>parallax</groupId>
  <artifactId>spark-tests</artifactId>
  <version>0</version>
  <dependencies>
    <dependency>
      <groupId>io.delta</groupId>
      <artifactId>delta-spark_4.1_2.13</artifactId>
      <version>4.4.1</version>
    </dependency>
  </dependencies>
</project>
