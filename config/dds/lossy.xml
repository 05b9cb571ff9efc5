<?xml version="1.0" encoding="UTF-8"?>
<!-- Fast DDS 2 for a link that loses packets, such as Wi-Fi: see docs/security.md. -->
<dds xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <!-- By default its errors would land among a command's results, on standard output. -->
  <log><use_default>FALSE</use_default><consumer><class>StdoutErrConsumer</class></consumer></log>
  <profiles>
    <data_writer profile_name="lossy" is_default_profile="true">
      <!-- A subscriber asks again for a lost message only after a heartbeat, by default one in three seconds. -->
      <times>
        <heartbeatPeriod><sec>0</sec><nanosec>30000000</nanosec></heartbeatPeriod>
      </times>
    </data_writer>
  </profiles>
</dds>
