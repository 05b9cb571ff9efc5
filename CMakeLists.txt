cmake_minimum_required(VERSION 3.21)
project(mmkp_ros)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(builtin_interfaces REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(sensor_msgs REQUIRED)
find_package(std_msgs REQUIRED)

# `ros2 launch` runs on the system's Python, yet our launch file needs what pip put into the virtual environment.
if(EXISTS "${Python3_SITELIB}/../../../pyvenv.cfg")
  file(WRITE ${PROJECT_BINARY_DIR}/venv.dsv "prepend-non-duplicate;PYTHONPATH;${Python3_SITELIB}\n")
  ament_environment_hooks(${PROJECT_BINARY_DIR}/venv.dsv)
endif()

file(GLOB messages RELATIVE ${PROJECT_SOURCE_DIR} CONFIGURE_DEPENDS msg/*.msg)
rosidl_generate_interfaces(${PROJECT_NAME} ${messages}
  DEPENDENCIES builtin_interfaces geometry_msgs sensor_msgs std_msgs)

# The PyPI ROS wheels export include paths of the container that built them. Stock ROS has none of these.
get_directory_property(imported IMPORTED_TARGETS)
list(FILTER imported INCLUDE REGEX "__rosidl_generator_py$")
foreach(target IN LISTS imported)
  get_target_property(includes ${target} INTERFACE_INCLUDE_DIRECTORIES)
  if(includes)
    list(FILTER includes EXCLUDE REGEX "^/opt/python/")
    set_target_properties(${target} PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${includes}")
  endif()
endforeach()

option(MESSAGES_ONLY "Leave the Python package and the shared files to pip" OFF)
if(NOT MESSAGES_ONLY)
  # ament_python_install_package() would clash with the package that the message generator installs.
  ament_get_python_install_dir(python_dir)
  install(DIRECTORY ${PROJECT_NAME} DESTINATION ${python_dir} PATTERN "*.pyc" EXCLUDE)
  install(DIRECTORY config launch rviz DESTINATION share/${PROJECT_NAME} PATTERN "*.pyc" EXCLUDE)

  function(install_script name module arguments)
    set(script ${PROJECT_BINARY_DIR}/scripts/${name})
    file(WRITE ${script} "#!/usr/bin/env python3\nfrom ${PROJECT_NAME}.${module} import main\n\nmain(${arguments})\n")
    execute_process(COMMAND chmod a+x ${script})  # --symlink-install links to this very file
    foreach(destination IN LISTS ARGN)
      install(PROGRAMS ${script} DESTINATION ${destination})
    endforeach()
  endfunction()

  install_script(mmkp cli.main "" bin lib/${PROJECT_NAME})
  file(GLOB modules CONFIGURE_DEPENDS ${PROJECT_NAME}/nodes/*.py)
  list(FILTER modules EXCLUDE REGEX "/__init__.py$")
  foreach(module IN LISTS modules)
    get_filename_component(node ${module} NAME_WE)
    install_script(${node} nodes.support.process "'${node}'" lib/${PROJECT_NAME})
  endforeach()
endif()

if(BUILD_TESTING)
  find_package(ament_cmake_pytest REQUIRED)
  ament_add_pytest_test(pytest test WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} TIMEOUT 1800)
endif()

ament_export_dependencies(rosidl_default_runtime)
ament_package()
