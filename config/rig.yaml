# A rig file: where the sensors stand, and the room about them. Every key is optional. Metres and degrees.
# The frame `rig` has its origin on the floor under the first radar, x along its level heading, y left and z up.
version: 1
radars:
  - name: radar  # its node, its frame, and the topic radar/points
    height: 1.0  # of the antenna above the floor; measure yours, or leave it out to have it estimated
    tilt: 0  # positive downward
    # x: 0, y: 0, yaw: 0 and roll: 0 place further radars; see two_radars.yaml
    # port: /dev/ttyUSB1
    # cli_port: /dev/ttyUSB0
    # cfg: iwr6843  # a shipped chirp file, or a path relative to this file
    # topic: /ti_mmwave/radar_scan_pcl  # another driver's PointCloud2 or RadarScan, in place of a port
    # frame_id: ti_mmwave_0  # what that driver calls the sensor's frame
    # axes: ti  # if that driver has x to the right and y ahead
    # snr: linear  # or tenths, if it does not give dB

# An area is two opposite corners (x, y) of a box, or the corners of a polygon.
# room: [[0, -2.5], [6, 2.5]]  # nobody is found outside it
# masks:  # nor in these
#   - [[3.0, 2.0], [3.6, 2.5]]
# zones:  # give enter and leave events
#   bed: [[3.5, -2.5], [5.5, -1.4]]
# beds: [bed]  # the zones in which lying is normal

# Hang the rig in a robot's or a building's TF tree.
# parent: {frame: base_footprint, position: [0.2, 0, 0], rpy: [0, 0, 0]}
