<?xml version="1.0" encoding="UTF-8"?>
<!-- TorchServe's own configuration writes several lines for every request, to five files. -->
<Configuration>
  <Appenders>
    <RollingFile name="file" fileName="${env:TORCHSERVE_LOG}" filePattern="${env:TORCHSERVE_LOG}.%i">
      <PatternLayout pattern="%d{ISO8601} %p %m%n"/>
      <SizeBasedTriggeringPolicy size="10 MB"/>
      <DefaultRolloverStrategy max="3"/>
    </RollingFile>
  </Appenders>
  <Loggers>
    <Logger name="MODEL_LOG" level="info"/>
    <Root level="warn">
      <AppenderRef ref="file"/>
    </Root>
  </Loggers>
</Configuration>
