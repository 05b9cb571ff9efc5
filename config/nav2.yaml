# People as obstacles for Nav2 (Jazzy). Merge these keys into your own Nav2 parameters.
# TF must join `rig` to the robot: give the rig file a `parent`. This example has not been run with Nav2.

collision_monitor:
  ros__parameters:
    polygons: [Slow, Stop]
    Slow:
      type: circle
      radius: 1.0
      action_type: slowdown
      slowdown_ratio: 0.3
      min_points: 4
    Stop:
      type: circle
      radius: 0.5
      action_type: stop
      min_points: 4
    observation_sources: [scan, people]
    scan:
      type: scan
      topic: /scan
    people:
      type: pointcloud
      topic: /humans/obstacles
      min_height: 0.05
      max_height: 0.5
      # An empty room gives empty clouds and a dead radar none, so this stops a robot that has gone blind.
      source_timeout: 1.0

local_costmap:
  local_costmap:
    ros__parameters:
      plugins: [obstacle_layer, inflation_layer]
      obstacle_layer:
        plugin: nav2_costmap_2d::ObstacleLayer
        # One layer for both, so that the lidar's rays clear the cells that a person has left.
        observation_sources: scan people
        scan:
          topic: /scan
          data_type: LaserScan
          max_obstacle_height: 2.0
          marking: true
          clearing: true
          obstacle_max_range: 5.0
          raytrace_max_range: 6.0
        people:
          topic: /humans/obstacles
          data_type: PointCloud2
          max_obstacle_height: 2.0
          marking: true
          clearing: false
          obstacle_max_range: 5.0
      inflation_layer:
        plugin: nav2_costmap_2d::InflationLayer
        inflation_radius: 0.7
