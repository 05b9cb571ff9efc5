# The nodes' settings, at their defaults. Copy this file, keep the lines that you change, and pass it as
#   mmkp run --params my.yaml      or      ros2 launch mmkp_ros rig.launch.py params:=my.yaml
# Ports, the mount, the model and recording are arguments of those commands; an argument outranks this file.
# "Live" settings also take effect through `ros2 param set`.

/**:
  ros__parameters:
    use_sim_time: false
    # For the pose node's postures and the monitor node's events alike.
    posture:
      # Slowest speed that is walking (m/s). 0.1 to 3; live.
      walking_speed: 0.45
      # How far the shoulders drop in a fall (m). 0.2 to 1.5; live.
      fall_drop: 0.6
      # Longest time that this drop may take (s). 0.2 to 2; live.
      fall_time: 0.8
      # Time on the floor before a fall is reported (s). 0 to 60; live.
      fall_stay: 0.8

/**/fusion:
  ros__parameters:
    # Frames in radar/fused. The model's own input does not change. 1 to 50; live.
    window: 5
    # Align the frames of radar/fused by ICP; otherwise stack them. Live.
    align: true
    tracker:
      # Points this near a person on the floor plan are theirs (m). 0.6 to 3; live.
      reach: 1.2
      # How long a person who gives no points is kept (s). 0.5 to 86400; live.
      hold: 8.0
      # The same for one who was seen to walk in and stop, or lies on the floor (s). 0.5 to 86400; live.
      settled_hold: 60.0
      # Points with less Doppler than this do not move (m/s). 0.01 to 1; live.
      still_speed: 0.1
      # A cluster with less than this share of a person's points is their echo. 0 to 1; live.
      echo_share: 0.25
      # Use plain DBSCAN of this radius; 0 for A-DBSCAN (m). 0 to 2; live.
      fixed_radius: 0.0

/**/monitor:
  ros__parameters:
    posture:
      # How far outside a zone a person has left it (m). 0 to 2; live.
      zone_margin: 0.2

/**/markers:
  ros__parameters:
    # How long a skeleton stays once frames stop (s). 0.1 to 60; live.
    lifetime: 1.0
    # Draw a sphere of one sigma about each joint. Live.
    sigmas: true

/**/humans:
  ros__parameters:
    # A body's id is this and the person's: radar4.
    prefix: radar
    # Also give the head, shoulders, elbows, wrists, hips, knees and ankles TF. Live.
    joints: true

/**/camera:
  ros__parameters:
    # The calibration's unit of length: m, cm, mm or in.
    # unit:
    # Width of one view to ask for; 0 takes the calibration's. 0 to 8192.
    image_width: 0
    # Height to ask for; 0 takes the calibration's. 0 to 8192.
    image_height: 0
    # Frames a second to ask for; 0 takes the source's own. 0 to 240.
    frame_rate: 0.0

/**/stereo:
  ros__parameters:
    # The calibration's unit of length: m, cm, mm or in.
    # unit:
    # Width of one view to ask for; 0 takes the calibration's. 0 to 8192.
    image_width: 0
    # Height to ask for; 0 takes the calibration's. 0 to 8192.
    image_height: 0
    # Frames a second to ask for; 0 takes the source's own. 0 to 240.
    frame_rate: 0.0
    # Without `left`: Image topic, or CompressedImage if /compressed.
    left_topic: stereo/left/image_raw/compressed
    # The right view's topic; empty if the left one holds both views.
    right_topic: stereo/right/image_raw/compressed
    # The images are rectified; by default, if the topic says so.
    # rectified:
    # Time that a skeleton waits for later frames (s). 0 to 1.
    look_ahead: 0.19
    # Greatest time between paired images (s). 0 to 0.5.
    image_slop: 0.02

/**/sync:
  ros__parameters:
    # Greatest time between a cloud and its skeleton (s). 0 to 0.5; live.
    slop: 0.02
    # The radar's lag (s); by default the rig file's. -2 to 2; live.
    # delay:

/**/viewer:
  ros__parameters:
    # Port on loopback; if it is taken, the next free one. 1024 to 65535.
    http_port: 8080
