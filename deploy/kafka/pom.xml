<?xml version="1.0" encoding="UTF-8"?>
<!-- Lists the jars of an Apache Kafka node and its console tools, for `run` to fetch. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>streambandit</groupId>
  <artifactId>throwaway-kafka</artifactId>
  <version>1</version>
  <packaging>pom</packaging>
  <properties>
    <!-- In 4.3.1 a broker's restart can leave a transaction hanging for good (see KAFKA-20734). -->
    <kafka.version>4.2.0</kafka.version>
  </properties>
  <dependencies>
    <dependency>
      <groupId>org.apache.kafka</groupId>
      <artifactId>kafka_2.13</artifactId>
      <version>${kafka.version}</version>
    </dependency>
    <dependency>
      <groupId>org.apache.kafka</groupId>
      <artifactId>kafka-tools</artifactId>
      <version>${kafka.version}</version>
    </dependency>
    <dependency>
      <groupId>org.apache.logging.log4j</groupId>
      <artifactId>log4j-slf4j-impl</artifactId>
      <version>2.25.4</version>
    </dependency>
  </dependencies>
</project>
