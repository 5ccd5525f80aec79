<?xml version="1.0"?>
<!-- The simulated wrist. The camera looks along -x at the object, which is at base_link's origin. -->
<robot name="turntable">
  <material name="dark"><color rgba="0.15 0.15 0.17 1"/></material>
  <material name="yellow"><color rgba="1 0.78 0 1"/></material>
  <link name="base_link">
    <visual>
      <origin xyz="0.62 0 0"/>
      <geometry><box size="0.08 0.1 0.06"/></geometry>
      <material name="yellow"/>
    </visual>
  </link>
  <joint name="tilt" type="revolute">
    <parent link="base_link"/><child link="cradle_link"/>
    <origin rpy="0 0 0"/><axis xyz="0 1 0"/>
    <limit lower="-1.5708" upper="1.5708" effort="1" velocity="3"/>
  </joint>
  <link name="cradle_link">
    <visual>
      <origin xyz="0 0 -0.19"/>
      <geometry><cylinder radius="0.04" length="0.06"/></geometry>
      <material name="dark"/>
    </visual>
  </link>
  <joint name="pan" type="continuous">
    <parent link="cradle_link"/><child link="plate_link"/>
    <origin rpy="0 0 0"/><axis xyz="0 0 1"/>
    <limit effort="1" velocity="3"/>
  </joint>
  <link name="plate_link">
    <visual>
      <origin xyz="0 0 -0.15"/>
      <geometry><box size="0.2 0.14 0.02"/></geometry>
      <material name="yellow"/>
    </visual>
  </link>
  <joint name="camera_optical" type="fixed">
    <parent link="base_link"/><child link="camera_optical_frame"/>
    <origin xyz="0.58 0 0" rpy="-1.570796327 0 1.570796327"/>
  </joint>
  <link name="camera_optical_frame"/>
</robot>
