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
        <!-- The processes on this computer that can be found: a robot may have more than ROS's 32. -->
        <maxInitialPeersRange>100</maxInitialPeersRange>
      </transport_descriptor>
    </transport_descriptors>
    <participant profile_name="loopback" is_default_profile="true">
      <rtps>
        <useBuiltinTransports>false</useBuiltinTransports>
        <userTransports><transport_id>loopback</transport_id></userTransports>
        <!-- Other programs search by multicast, so they find us only when we call: by default every three seconds. -->
        <builtin>
          <discovery_config>
            <leaseAnnouncement><sec>0</sec><nanosec>500000000</nanosec></leaseAnnouncement>
          </discovery_config>
        </builtin>
      </rtps>
    </participant>
  </profiles>
</dds>
