cmake_minimum_required(VERSION 3.16)
project(look_around_msgs)

find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(sensor_msgs REQUIRED)
find_package(std_msgs REQUIRED)

option(PYTHON_ONLY "Leave out the C++ types, which nothing on the wheels can use" OFF)
if(PYTHON_ONLY)
  list(FILTER AMENT_EXTENSIONS_rosidl_generate_idl_interfaces EXCLUDE REGEX "_cpp:")
endif()

rosidl_generate_interfaces(${PROJECT_NAME}
  action/Look.action
  msg/Finding.msg
  msg/Region.msg
  DEPENDENCIES sensor_msgs std_msgs
)

ament_export_dependencies(rosidl_default_runtime)
ament_package()
