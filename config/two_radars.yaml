# A rig file for the two AWR1843 of the mmPose-NLP paper (Sengupta and Cao), one above the other, which together
# cover a body from head to foot. Not run on boards. Copy it, put in your own ports and chirp files, then:
#   mmkp run --rig two_radars.yaml
# The paper starts the two chirps at 77 and 78 GHz so that the radars do not interfere. Give each its own copy of
# iwr1843.cfg, and change the start frequency in one as that file says.
version: 1
radars:
  - name: radar  # the lower one; publishes radar/points
    height: 1.0
    tilt: 15  # degrees downward. The paper gives the two tilts without a sign.
    port: /dev/ttyACM1  # names in /dev/serial/by-id survive a replug
    cli_port: /dev/ttyACM0
    # cfg: lower.cfg
  - name: top  # publishes top/points
    height: 2.0
    tilt: 20
    port: /dev/ttyACM3
    cli_port: /dev/ttyACM2
    # cfg: top.cfg
