<?xml version="1.0" encoding="UTF-8"?>
<!-- lossy.xml for Fast DDS 3, which renamed its tags. -->
<dds xmlns="http://www.eprosima.com">
  <!-- By default its errors would land among a command's results, on standard output. -->
  <log><use_default>FALSE</use_default><consumer><class>StdoutErrConsumer</class></consumer></log>
  <profiles>
    <data_writer profile_name="lossy" is_default_profile="true">
      <!-- A subscriber asks again for a lost message only after a heartbeat, by default one in three seconds. -->
      <times>
        <heartbeat_period><sec>0</sec><nanosec>30000000</nanosec></heartbeat_period>
      </times>
    </data_writer>
  </profiles>
</dds>
