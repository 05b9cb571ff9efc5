# The tests that need a real ROS install. This workflow passes actionlint, but HAS NOT BEEN RUN.
name: Jazzy

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  full-ros:
    runs-on: ubuntu-24.04
    container: ros:jazzy
    timeout-minutes: 45
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
        with:
          path: src/mmkp_ros
      - name: Install as docs/install.md says
        run: |
          apt-get update
          apt-get install --yes ros-jazzy-hri-msgs
          rosdep update --rosdistro jazzy
          eval "$(src/mmkp_ros/.ci/colcon-steps)"
      - name: Test
        # Without CI set, the tests that need the public test data skip themselves.
        run: |
          source .venv/bin/activate
          source install/setup.bash
          env -u CI python -m pytest src/mmkp_ros/test -m full_ros --timeout 600
