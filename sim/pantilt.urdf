<?xml version="1.0"?>
<!-- The simulated head. Both axes meet at the lens, at the origin of base_link. -->
<robot name="pantilt">
  <material name="dark"><color rgba="0.15 0.15 0.17 1"/></material>
  <material name="metal"><color rgba="0.7 0.72 0.75 1"/></material>
  <material name="yellow"><color rgba="1 0.78 0 1"/></material>
  <link name="base_link">
    <visual>
      <origin xyz="0 0 -0.16"/>
      <geometry><cylinder radius="0.07" length="0.1"/></geometry>
      <material name="dark"/>
    </visual>
  </link>
  <joint name="pan" type="continuous">
    <parent link="base_link"/><child link="pan_link"/>
    <origin rpy="0 0 0"/><axis xyz="0 0 1"/>
    <limit effort="1" velocity="3"/>
  </joint>
  <link name="pan_link">
    <visual>
      <origin xyz="0 0 -0.1"/>
      <geometry><box size="0.05 0.14 0.02"/></geometry>
      <material name="metal"/>
    </visual>
    <visual>
      <origin xyz="0 0.06 -0.04"/>
      <geometry><box size="0.05 0.02 0.12"/></geometry>
      <material name="metal"/>
    </visual>
  </link>
  <joint name="tilt" type="revolute">
    <parent link="pan_link"/><child link="camera_link"/>
    <origin rpy="0 0 0"/><axis xyz="0 -1 0"/>
    <limit lower="-1.5708" upper="1.5708" effort="1" velocity="3"/>
  </joint>
  <link name="camera_link">
    <visual>
      <origin xyz="-0.02 0 0"/>
      <geometry><box size="0.08 0.1 0.06"/></geometry>
      <material name="yellow"/>
    </visual>
    <visual>
      <origin xyz="0.04 0 0" rpy="0 1.570796327 0"/>
      <geometry><cylinder radius="0.022" length="0.04"/></geometry>
      <material name="dark"/>
    </visual>
  </link>
  <joint name="camera_optical" type="fixed">
    <parent link="camera_link"/><child link="camera_optical_frame"/>
    <origin rpy="-1.570796327 0 -1.570796327"/>
  </joint>
  <link name="camera_optical_frame"/>
</robot>
