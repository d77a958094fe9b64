<!-- Only lists the jars that the programs beside it are run with. -->
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>parallax</groupId>
  <artifactId>java-tests</artifactId>
  <version>0</version>
  <dependencies>
    <dependency>
      <groupId>com.azure</groupId>
      <artifactId>azure-cosmos</artifactId>
      <version>4.81.0</version>
    </dependency>
  </dependencies>
</project>
