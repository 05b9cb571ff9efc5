<?xml version="1.0" encoding="UTF-8"?>
<!-- Fast DDS listens on loopback only. Use it with ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST: see docs/security.md. -->
<dds xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <!-- By default its errors would land among a command's results, on standard output. -->
  <log><use_default>FALSE</use_default><consumer><class>StdoutErrConsumer</class></consumer></log>
  <profiles>
    <transport_descriptors>
      <transport_descriptor>
        <transport_id>loopback</transport_id>
        <type>UDPv4</type>
        <interfaceWhiteList><address>127.0.0.1</address></interfaceWhiteList>
        <maxInitialPeersRange>32</maxInitialPeersRange>
      </transport_descriptor>
    </transport_descriptors>
    <participant profile_name="loopback" is_default_profile="true">
      <rtps>
        <useBuiltinTransports>false</useBuiltinTransports>
        <userTransports><transport_id>loopback</transport_id></userTransports>
      </rtps>
    </participant>
  </profiles>
</dds>
