<?xml version="1.0"?>
<!-- A plate of 26 cm, its top 3 cm over the table. The camera is 0.6 m away, and looks down by 25 degrees. -->
<robot name="turntable">
  <material name="dark"><color rgba="0.15 0.15 0.17 1"/></material>
  <material name="metal"><color rgba="0.7 0.72 0.75 1"/></material>
  <material name="yellow"><color rgba="1 0.78 0 1"/></material>
  <material name="plate"><color rgba="0.82 0.82 0.8 1"/></material>
  <link name="base_link">
    <inertial><origin xyz="0 0 0"/><mass value="2"/><inertia ixx="0.01" iyy="0.01" izz="0.01" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0.01"/><geometry><cylinder radius="0.09" length="0.02"/></geometry><material name="dark"/></visual>
    <visual><origin xyz="0.58 0 0.18"/><geometry><cylinder radius="0.008" length="0.36"/></geometry><material name="metal"/></visual>
  </link>
  <joint name="turntable" type="continuous">
    <parent link="base_link"/><child link="plate"/>
    <origin xyz="0 0 0.03" rpy="0 0 0"/><axis xyz="0 0 1"/>
    <limit effort="2" velocity="3"/>
  </joint>
  <link name="plate">
    <inertial><origin xyz="0 0 0"/><mass value="1"/><inertia ixx="0.008" iyy="0.008" izz="0.008" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 -0.005"/><geometry><cylinder radius="0.13" length="0.01"/></geometry><material name="plate"/></visual>
  </link>
  <joint name="camera_mount" type="fixed">
    <parent link="base_link"/><child link="camera_link"/>
    <origin xyz="0.5438 0 0.3636" rpy="0 0.436332 3.141592654"/>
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
