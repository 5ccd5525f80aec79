<?xml version="1.0"?>
<!-- Both axes are reversed and slanted, neither is zero when the camera looks ahead, they do not meet,
     and the camera is rolled by 20 degrees and turned on its mount. -->
<robot name="odd">
  <material name="dark"><color rgba="0.15 0.15 0.17 1"/></material>
  <material name="metal"><color rgba="0.7 0.72 0.75 1"/></material>
  <material name="yellow"><color rgba="1 0.78 0 1"/></material>
  <link name="base_link">
    <inertial><origin xyz="0 0 0.2"/><mass value="25"/><inertia ixx="0.8" iyy="0.8" izz="0.8" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0.13"/><geometry><cylinder radius="0.2" length="0.22"/></geometry><material name="dark"/></visual>
    <visual><origin xyz="0 0 0.67"/><geometry><cylinder radius="0.02" length="0.86"/></geometry><material name="metal"/></visual>
  </link>
  <joint name="pan" type="revolute">
    <parent link="base_link"/><child link="pan_link"/>
    <origin xyz="0.02 -0.01 1.11" rpy="0.1 -0.07 0.5"/><axis xyz="0 0 -1"/>
    <limit lower="-2.5" upper="3.4" effort="2" velocity="3"/>
  </joint>
  <link name="pan_link">
    <inertial><origin xyz="0 0 0"/><mass value="0.4"/><inertia ixx="0.002" iyy="0.002" izz="0.002" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0.02"/><geometry><box size="0.04 0.05 0.04"/></geometry><material name="dark"/></visual>
  </link>
  <joint name="tilt" type="revolute">
    <parent link="pan_link"/><child link="tilt_link"/>
    <origin xyz="0.02 0.015 0.07" rpy="0.12 -0.3 0"/><axis xyz="0 1 0"/>
    <limit lower="-1" upper="1.4" effort="2" velocity="3"/>
  </joint>
  <link name="tilt_link">
    <inertial><origin xyz="0 0 0"/><mass value="0.4"/><inertia ixx="0.002" iyy="0.002" izz="0.002" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0"/><geometry><box size="0.04 0.05 0.04"/></geometry><material name="dark"/></visual>
  </link>
  <joint name="camera_mount" type="fixed">
    <parent link="tilt_link"/><child link="camera_link"/>
    <origin xyz="0.05 0.025 0.033" rpy="0.349 0 -0.1"/>
  </joint>
  <link name="camera_link">
    <inertial><origin xyz="0 0 0"/><mass value="0.2"/><inertia ixx="0.0002" iyy="0.0002" izz="0.0002" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="-0.022 0 0"/><geometry><box size="0.04 0.07 0.04"/></geometry><material name="yellow"/></visual>
  </link>
  <joint name="camera_optical" type="fixed">
    <parent link="camera_link"/><child link="camera_optical_frame"/>
    <origin xyz="0 0 0" rpy="-1.570796327 0 -1.570796327"/>
  </joint>
  <link name="camera_optical_frame"/>
</robot>
